apiVersion: unfurl/v1.0.0
kind: Project
environments:
  production: {}
ensembles:
  - file: site/ensemble.yaml
    environment: production
    default: true

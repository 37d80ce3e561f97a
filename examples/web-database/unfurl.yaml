apiVersion: unfurl/v1.0.0
kind: Project
environments:
  production: {}
ensembles:
  - file: shop/ensemble.yaml
    environment: production
    default: true

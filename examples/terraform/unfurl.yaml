apiVersion: unfurl/v1.0.0
kind: Project
environments:
  defaults:
    secrets:
      # The state holds the queue's password, so it is committed encrypted.
      # Jobs take the key from UNFURL_VAULT_DEFAULT_PASSWORD.
      vault_secrets:
        default:
  production: {}
ensembles:
  - file: production/ensemble.yaml
    environment: production
    default: true

apiVersion: unfurl/v1.0.0
kind: Ensemble
spec:
  service_template:
    imports:
      - {repository: unfurl, file: cloudsoft.yaml}
      - file: ../types.yaml
    topology_template:
      node_templates:
        server:
          type: tosca.nodes.Compute
          capabilities:
            endpoint:
              properties:
                host: {get_env: SSH_HOST}
                port: {get_env: [SSH_PORT, 22]}
                user: {get_env: SSH_USER}
                private_key: {get_env: SSH_PRIVATE_KEY}
                host_key: {get_env: SSH_HOST_KEY}
        db:
          type: SQLite
          properties:
            name: shop
          requirements:
            - host: server
        web:
          type: ProductList
          properties:
            title: Fresh today
          requirements:
            - host: server
            - database: db
      outputs:
        url:
          value: {get_attribute: [web, url]}

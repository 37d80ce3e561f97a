apiVersion: unfurl/v1.0.0
kind: Ensemble
spec:
  service_template:
    interface_types:
      Notices:
        operations: {welcome: ~}
    node_types:
      Server:
        properties:
          realm: {type: string}
      User:
        attributes:
          address: {type: string}
          password: {type: string}
        requirements:
          - server: {node: Server}
        interfaces:
          Standard:
            configure:
              implementation: Account
              inputs: {login: "{{ '.name' | eval }}"}
          Notices:
            type: Notices
            operations:
              welcome: echo Welcome, {{ SELF.address }}. Your password is {{ SELF.password }}.
    topology_template:
      node_templates:
        mail:
          type: Server
          properties: {realm: example.com}
        admin:
          type: User
          requirements:
            - server: mail

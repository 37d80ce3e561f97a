# A database, and a web application that lists what is in it. Both live in the
# home folder of the account that logs in, and need only Bash and Python 3 there.
tosca_definitions_version: tosca_simple_yaml_1_3
node_types:
  SQLite:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      name: {type: string}
    attributes:
      path: {type: string}
    interfaces:
      Standard:
        inputs:
          NAME: {get_property: [SELF, name]}
        operations:
          create:
            implementation: scripts/create_database.py
            outputs:
              DATABASE: [SELF, path]
          delete:
            implementation: scripts/delete_database.sh
            inputs:
              DATABASE: {get_attribute: [SELF, path]}

  ProductList:
    derived_from: tosca.nodes.SoftwareComponent
    properties:
      title: {type: string}
      port: {type: integer, default: 0, description: 0 takes any free port}
    attributes:
      url: {type: string}
    requirements:
      - database: {node: SQLite}
    artifacts:
      APP: {type: tosca.artifacts.File, file: scripts/app.py, deploy_path: ~/product-list/}
    interfaces:
      Standard:
        operations:
          configure:
            implementation:
              primary: scripts/configure_web.sh
              dependencies: [APP]
            inputs:
              TITLE: {get_property: [SELF, title]}
              DATABASE: {get_attribute: [SELF, database, path]}
          start:
            implementation: scripts/start_web.sh
            inputs:
              PORT: {get_property: [SELF, port]}
            outputs:
              URL: [SELF, url]
          stop: scripts/stop_web.sh
          delete: scripts/delete_web.sh

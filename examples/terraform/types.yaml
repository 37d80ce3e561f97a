tosca_definitions_version: tosca_simple_unfurl_1_0_0
node_types:
  Queue:
    derived_from: tosca.nodes.Root
    properties:
      size: {type: integer, metadata: {tfvar: true}}
      zone: {type: string, metadata: {tfvar: true}}
    attributes:
      address: {type: string, metadata: {tfoutput: true}}
    interfaces:
      Standard:
        operations:
          configure:
            implementation: Terraform
            inputs:
              main: modules/queue
              stateLocation: artifacts
  Worker:
    derived_from: tosca.nodes.Root
    properties:
      queue: {type: string}
    interfaces:
      Standard:
        operations:
          configure: echo "the worker reads {{ SELF.queue }}"

apiVersion: unfurl/v1.0.0
kind: Ensemble
spec:
  service_template:
    imports:
      - file: ../types.yaml
    topology_template:
      node_templates:
        orders:
          type: Queue
          properties:
            size: 10 # is changed in place
            zone: north # takes a new queue, so a change is held
        worker:
          type: Worker
          properties:
            queue: {get_attribute: [orders, address]}
          requirements:
            - dependency: orders
      outputs:
        queue:
          value: {get_attribute: [orders, address]}

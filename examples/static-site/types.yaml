# A static site that is deployed to the folder named by the variable SITE_DIR.
tosca_definitions_version: tosca_simple_unfurl_1_0_0
node_types:
  Folder:
    derived_from: tosca.nodes.Root
    interfaces:
      Standard:
        operations:
          create: mkdir -p "${SITE_DIR:?}"
          delete: rmdir "${SITE_DIR:?}"

  WebApp:
    derived_from: tosca.nodes.Root
    properties:
      title:
        type: string
      replicas:
        type: integer
        constraints:
          - in_range: [1, 20]
    interfaces:
      Standard:
        operations:
          configure:
            implementation: Shell
            inputs:
              command: |
                cd "${SITE_DIR:?}" && rm -f replica-*.html &&
                printf '<h1>%s</h1>' {{ SELF.title | quote }} > index.html &&
                for n in $(seq {{ SELF.replicas }}); do
                  echo "<p>This is replica $n.</p>" > "replica-$n.html";
                  echo "<li><a href=replica-$n.html>Replica $n</a>" >> index.html;
                done
          delete: cd "${SITE_DIR:?}" && rm -f index.html replica-*.html

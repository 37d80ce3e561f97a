package ansible_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tutti-ops/tutti/internal/testenv"
)

// serveSSH answers a port on loopback with sshd, which lets in the key dir/key.
func serveSSH(t *testing.T, dir string) (port int) {
	sshd := testenv.Program(t, "sshd", "/usr/sbin/sshd")
	for _, key := range []string{"key", "host"} {
		if out, err := exec.CommandContext(t.Context(), testenv.Program(t, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", filepath.Join(dir, key)).CombinedOutput(); err != nil {
			t.Fatalf("ssh-keygen: %v\n%s", err, out)
		}
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var sessions sync.WaitGroup
	t.Cleanup(func() {
		listener.Close()
		sessions.Wait()
	})
	sessions.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			socket, _ := conn.(*net.TCPConn).File()
			conn.Close()
			session := exec.CommandContext(t.Context(), sshd, "-i", "-e", "-f", os.DevNull, "-h", filepath.Join(dir, "host"),
				"-o", "AuthorizedKeysFile="+filepath.Join(dir, "key.pub"), "-o", "StrictModes=no", "-o", "LogLevel=ERROR")
			session.Stdin, session.Stdout, session.Stderr = socket, socket, t.Output()
			sessions.Go(func() {
				defer socket.Close()
				_ = session.Run() // the client reports a failure
			})
		}
	})
	return listener.Addr().(*net.TCPAddr).Port
}

const remote = `
topology_template:
  node_templates:
    caller:
      type: tosca.nodes.Root
      interfaces:
        Standard:
          configure:
            implementation: {primary: Cmd, operation_host: server, environment: {COLOUR: red}}
            inputs:
              cmd: echo $COLOUR ${SSH_CONNECTION##* } > trace; echo answer
              cwd: %[1]s
              resultTemplate: {attributes: {said: "{{ stdout }}"}}
    server:
      type: tosca.nodes.Compute
      capabilities:
        endpoint:
          type: unfurl.capabilities.Endpoint.SSH
          properties:
            host: 127.0.0.1
            port: %[2]d
            hostvars:
              ansible_pipelining: true
              ansible_remote_tmp: %[1]s/tmp
              ansible_python_interpreter: %[4]s
              ansible_ssh_args: -F none -o IdentitiesOnly=yes -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile=%[1]s/known
    hosted:
      type: tosca.nodes.SoftwareComponent
      requirements: [host: server, dependency: caller]
      interfaces:
        Standard:
          configure:
            implementation: Ansible
            inputs:
              playbook:
                q:
                  - gather_facts: false
                    tasks:
                      - shell: echo {{ inventory_hostname }} {{ tier }} {{ site }} ${SSH_CONNECTION##* } >> %[1]s/trace
  relationship_templates:
    login:
      type: unfurl.relationships.ConnectsTo.Ansible
      default_for: ANY
      properties:
        credential: {user: %[3]s, token_type: private_key_file, token: %[1]s/key}
  groups:
    web: {type: unfurl.groups.AnsibleInventoryGroup, members: [server], properties: {hostvars: {tier: front}}}
    west: {type: unfurl.groups.AnsibleInventoryGroup, members: [web], properties: {hostvars: {site: west, tier: any}}}
`

func TestOverSSH(t *testing.T) {
	p := newProject(t, "")
	me, err := user.Current()
	p.Must(err)
	dir := filepath.Dir(p.TraceFile())
	port := serveSSH(t, dir)
	p.Write("service.yaml", fmt.Sprintf(remote, dir, port, me.Username, testenv.Program(t, "/usr/bin/python3", "python3")))
	p.Deploy()
	p.Ran(fmt.Sprint("red ", port), fmt.Sprint("server front west ", port))
	p.Has("::caller::said", "answer")
}

package packaging

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/monitord/monitord/internal/base/testenv"
)

func freeAddress() string {
	l := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

// apiServer runs etcd and kube-apiserver on loopback, and returns kubectl for them.
func apiServer(t *testing.T) (kubectl func(input string, args ...string) (string, error)) {
	for _, program := range []string{"etcd", "kube-apiserver", "kubectl"} {
		if _, err := exec.LookPath(program); err != nil || !testenv.Long() {
			t.Skip("needs MONITORD_LONG, etcd, kube-apiserver and kubectl")
		}
	}
	dir, token, etcd, address := t.TempDir(), rand.Text(), "http://"+freeAddress(), freeAddress()
	file := func(name string, content []byte) string {
		testenv.Check(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
		return filepath.Join(dir, name)
	}
	run := func(name string, args ...string) {
		server := exec.Command(name, args...)
		testenv.Check(t, server.Start())
		t.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	}
	key := file("key", pem.EncodeToMemory(&pem.Block{
		Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(testenv.Must(rsa.GenerateKey(rand.Reader, 2048))),
	}))
	run("etcd", "--data-dir="+filepath.Join(dir, "etcd"), "--listen-client-urls="+etcd, "--advertise-client-urls="+etcd,
		"--listen-peer-urls=http://"+freeAddress())
	_, port, _ := net.SplitHostPort(address)
	run("kube-apiserver", "--etcd-servers="+etcd, "--cert-dir="+dir, "--bind-address=127.0.0.1", "--secure-port="+port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24",
		"--service-account-key-file="+key, "--service-account-signing-key-file="+key, "--service-account-issuer=https://"+address,
		"--token-auth-file="+file("tokens", []byte(token+",test,test,system:masters")))
	empty := file("kubeconfig", nil)
	kubectl = func(input string, args ...string) (string, error) {
		command := exec.Command("kubectl", append(args, "--kubeconfig="+empty, "--cache-dir="+dir, "--server=https://"+address,
			"--token="+token, "--certificate-authority="+filepath.Join(dir, "apiserver.crt"))...)
		command.Stdin = strings.NewReader(input)
		out, err := command.CombinedOutput()
		return string(out), err
	}
	for deadline := time.Now().Add(3 * time.Minute); ; time.Sleep(time.Second) {
		// The pods of the namespace are held to the strictest of the Pod Security Standards.
		out, err := kubectl("", "label", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
		if err == nil {
			return kubectl
		} else if time.Now().After(deadline) {
			t.Fatal("the API server did not start:", out)
		}
	}
}

// MONITORD_CRDS names a folder with the CustomResourceDefinitions of Argo Rollouts and Flagger.
func TestAnAPIServerTakesTheManifests(t *testing.T) {
	kubectl := apiServer(t)
	apply := func(t *testing.T, path, right, wrong string) {
		check := []string{"apply", "-f", "-", "--validate=strict", "--warnings-as-errors"}
		manifest := string(read(t, path))
		if out, err := kubectl(strings.Replace(manifest, right, wrong, 1), append(check, "--dry-run=server")...); err == nil {
			t.Errorf("%s passes with %q: %s", path, wrong, out)
		}
		if out, err := kubectl(manifest, check...); err != nil {
			t.Errorf("%s: %s", path, out)
		}
	}
	apply(t, "kubernetes.yaml", "allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true")
	t.Run("canary", func(t *testing.T) {
		crds := os.Getenv("MONITORD_CRDS")
		if crds == "" {
			t.Skip("MONITORD_CRDS is not set")
		}
		for _, args := range [][]string{{"create"}, {"wait", "--for=condition=established"}} {
			if out, err := kubectl("", append(args, "-f", crds)...); err != nil {
				t.Fatal(out)
			}
		}
		apply(t, "../examples/canary/argo-rollouts.yaml", "consecutiveErrorLimit", "consecutiveErrors")
		apply(t, "../examples/canary/flagger.yaml", "confirm-promotion", "confirm")
	})
}

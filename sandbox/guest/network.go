package guest

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"
	"golang.org/x/sys/unix"

	"certus/sandbox/wire"
)

const (
	hostname = "certus"
	hosts    = "127.0.0.1 localhost " + hostname + "\n"
	resolver = "127.0.0.53"
	maxNames = 1 << 15
)

func configureNetwork() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	lo, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	lo.SetUint16(unix.IFF_UP)
	_ = os.Remove("/etc/resolv.conf") // Images often make it a dangling link.
	return cmp.Or(
		unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, lo),
		unix.Sethostname([]byte(hostname)),
		os.WriteFile("/etc/hosts", []byte(hosts), 0o644),
		os.WriteFile("/etc/resolv.conf", []byte("nameserver "+resolver+"\n"), 0o644),
	)
}

// network gives each host name a loopback address of its own, and tunnels
// connections to those addresses to the host, by name. Programs need no proxy
// settings, and the host decides every connection.
type network struct {
	open func() (net.Conn, error)

	mu        sync.Mutex
	names     []string
	listeners map[int]net.Listener
}

func startNetwork(open func() (net.Conn, error)) (*network, error) {
	conn, err := net.ListenPacket("udp4", resolver+":53")
	if err != nil {
		return nil, err
	}
	n := &network{open: open, listeners: map[int]net.Listener{}}
	go func() {
		buf := make([]byte, 1500)
		for {
			size, from, err := conn.ReadFrom(buf)
			if err != nil {
				return
			}
			if reply, err := n.resolve(buf[:size]); err == nil {
				_, _ = conn.WriteTo(reply, from)
			}
		}
	}()
	return n, nil
}

func (n *network) resolve(query []byte) ([]byte, error) {
	var m dnsmessage.Message
	if err := m.Unpack(query); err != nil || len(m.Questions) != 1 {
		return nil, fmt.Errorf("not one question: %w", err)
	}
	m.Response, m.RecursionAvailable, m.Additionals = true, true, nil
	q := m.Questions[0]
	name := strings.ToLower(strings.TrimSuffix(q.Name.String(), "."))
	switch {
	case strings.HasSuffix(name, ".invalid") || q.Type == dnsmessage.TypePTR:
		m.RCode = dnsmessage.RCodeNameError
	case q.Type == dnsmessage.TypeA:
		m.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class},
			Body:   &dnsmessage.AResource{A: n.address(name)},
		}}
	}
	return m.Pack()
}

func (n *network) address(name string) [4]byte {
	n.mu.Lock()
	defer n.mu.Unlock()
	i := slices.Index(n.names, name)
	if i < 0 {
		if i = len(n.names); i < maxNames {
			n.names = append(n.names, name)
		}
	}
	return [4]byte{127, 77, byte(i >> 8), byte(i)}
}

func (n *network) name(addr netip.Addr) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	a := addr.Unmap().As4()
	if i := int(a[2])<<8 | int(a[3]); a[1] == 77 && i < len(n.names) {
		return n.names[i], true
	}
	return "", false
}

func (n *network) listen(ports []int) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	for port, l := range n.listeners {
		if !slices.Contains(ports, port) {
			l.Close()
			delete(n.listeners, port)
		}
	}
	for _, port := range ports {
		if n.listeners[port] != nil {
			continue
		}
		l, err := net.ListenTCP("tcp4", &net.TCPAddr{Port: port})
		if err != nil {
			return err
		}
		n.listeners[port] = l
		go func() {
			for conn, err := l.Accept(); err == nil; conn, err = l.Accept() {
				go n.tunnel(conn)
			}
		}()
	}
	return nil
}

func (n *network) tunnel(conn net.Conn) {
	defer conn.Close()
	to := conn.LocalAddr().(*net.TCPAddr).AddrPort()
	name, ok := n.name(to.Addr())
	if !ok {
		return
	}
	stream, err := n.open()
	if err != nil {
		return
	}
	defer stream.Close()
	if wire.Send(stream, wire.Tunnel{Host: name, Port: int(to.Port())}) == nil {
		wire.Splice(conn, stream)
	}
}

func dial(stream net.Conn, d wire.Dial) error {
	if d.Wait {
		closed := untilClosed(stream)
		for !accepts(d.Port) {
			select {
			case <-closed.Done():
				return closed.Err()
			case <-time.After(25 * time.Millisecond):
			}
		}
		return wire.Send(stream, struct{}{})
	}
	conn, err := net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: d.Port})
	if err != nil {
		var err6 error
		if conn, err6 = net.DialTCP("tcp", nil, &net.TCPAddr{IP: net.IPv6loopback, Port: d.Port}); err6 != nil {
			return err
		}
	}
	defer conn.Close()
	if err := wire.Send(stream, struct{}{}); err != nil {
		return err
	}
	wire.Splice(conn, stream)
	return nil
}

// accepts makes bare system calls, since it is polled beside a starting
// application that may have only one emulated CPU.
func accepts(port int) bool {
	connects := func(family int, addr unix.Sockaddr) bool {
		fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return false
		}
		defer unix.Close(fd)
		return unix.Connect(fd, addr) == nil
	}
	return connects(unix.AF_INET, &unix.SockaddrInet4{Port: port, Addr: [4]byte{127, 0, 0, 1}}) ||
		connects(unix.AF_INET6, &unix.SockaddrInet6{Port: port, Addr: [16]byte{15: 1}})
}

func (n *network) selfTest() error {
	if devices, err := os.ReadDir("/sys/class/net"); err != nil || len(devices) != 1 {
		return cmp.Or(err, fmt.Errorf("the guest has %d network devices, not just the loopback", len(devices)))
	}
	address := n.address(wire.SelfTestHost)
	conn, err := net.DialTCP("tcp4", nil, &net.TCPAddr{IP: address[:], Port: 80})
	if err != nil {
		return fmt.Errorf("the fixture network does not answer: %w", err)
	}
	defer conn.Close()
	if phase, err := io.ReadAll(conn); err != nil || string(phase) != wire.SelfTestAnswer {
		return cmp.Or(err, fmt.Errorf("the network is in the phase %q", phase))
	}
	return nil
}

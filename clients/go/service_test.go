package oncely

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

type object = map[string]any

// A scripted instance gives faults that the real service gives only by chance, or never.
type scripted struct {
	url      string
	mu       sync.Mutex
	requests []object
}

// script starts an instance. The function can change the nth reply, and returns its status.
func script(t *testing.T, edit func(n int, request, reply object) int) *scripted {
	s := &scripted{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := object{"path": r.URL.Path, "authorization": r.Header.Get("Authorization")}
		_ = json.NewDecoder(r.Body).Decode(&request)
		s.mu.Lock()
		n := len(s.requests)
		s.requests = append(s.requests, request)
		s.mu.Unlock()
		now := standard.tickAt(time.Now())
		reply := object{"nonce": request["nonce"], "receipt": ID(n), "node": n, "from": now,
			"until": now + 60_000, "valid_ms": 60_000, "renew_ms": 20_000, "drift_ticks": 1000,
			"epoch_ms": standard.EpochMs, "tick_ms": 1, "time_bits": 41, "node_bits": 10, "sequence_bits": 12,
			"node_shift": 12, "first": ID(1<<60 + n<<32), "stride": 3, "count": request["count"]}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(edit(n, request, reply))
		_ = json.NewEncoder(w).Encode(reply)
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

func healthy(int, object, object) int { return 200 }

func (s *scripted) seen() []object {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > 30*time.Second {
			t.Fatal("the condition did not hold within 30 s")
		}
	}
}

func open(t *testing.T, url string) *Snowflake {
	t.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel() // Every test thereby checks that the context bounds only the opening.
	s, err := Open(ctx, url, WithLogger(nil), WithMaxWait(30*time.Second))
	wantCode(t, err, "none")
	t.Cleanup(func() { s.Close() })
	return s
}

func TestAFaultyReplyIsDiscardedAndTheNextInstanceIsAsked(t *testing.T) {
	for name, fault := range map[string]object{
		"another nonce":      {"nonce": "replayed"},
		"no nonce":           {"nonce": nil},
		"no from":            {"from": nil},
		"too large a node":   {"node": 1024},
		"overlapping fields": {"node_shift": 11},
		"ticks past the end": {"until": 1<<41 + 1},
		"no tick length":     {"tick_ms": 0},
		"too long":           {"padding": strings.Repeat("x", longestReply)},
		"a redirect":         {"status": 307},
	} {
		t.Run(name, func(t *testing.T) {
			faulty := script(t, func(_ int, _, reply object) int {
				reply["node"], reply["status"] = 5, 200
				for member, value := range fault {
					reply[member] = value
				}
				return reply["status"].(int)
			})
			sound := script(t, healthy)
			if node := open(t, faulty.url+", "+sound.url).Node(); node != 0 || len(faulty.seen()) != 1 {
				t.Fatalf("the node is %d, after %d requests to the faulty instance", node, len(faulty.seen()))
			}
			if _, foreign := fault["nonce"]; foreign && sound.seen()[0]["receipt"] != nil {
				t.Fatal("the receipt of a reply to another request was kept")
			}
		})
	}
}

func TestOpeningOutwaitsA503AndKeepsItsReceipt(t *testing.T) {
	s := script(t, func(n int, _, reply object) int {
		if reply["code"], reply["retry_ms"] = "no_free_node", 200; n == 0 {
			return 503
		}
		return 200
	})
	open(t, s.url+"/prefix/")
	first, second := s.seen()[0], s.seen()[1]
	if second["receipt"] != "0" || second["nonce"] == first["nonce"] || second["path"] != "/prefix/v1/grants" ||
		second["clock_ms"].(float64)-first["clock_ms"].(float64) < 199 {
		t.Fatalf("the requests were %v", s.seen())
	}
}

func TestOpeningEndsWithARefusalOrWithItsContext(t *testing.T) {
	refusing := script(t, func(_ int, _, reply object) int { reply["code"] = "unauthorized"; return 401 })
	_, err := Open(context.Background(), refusing.url)
	if wantCode(t, err, "unauthorized"); len(refusing.seen()) != 1 || !strings.Contains(err.Error(), "needs a token") {
		t.Fatalf("there were %d requests, and the error is %v", len(refusing.seen()), err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	_, err = Open(ctx, script(t, func(int, object, object) int { cancel(); return 503 }).url)
	if wantCode(t, err, "cancelled"); !errors.Is(err, context.Canceled) {
		t.Fatalf("%v does not wrap the context's error", err)
	}
}

func TestBadArgumentsAreRefusedWithoutShowingSecrets(t *testing.T) {
	s := script(t, healthy)
	address := strings.TrimPrefix(s.url, "http://")
	for url, option := range map[string]Option{
		"": WithLabel(""), address: WithLabel(""), "http://me:s3cret@" + address: WithLabel(""),
		s.url + "?token=s3cret": WithLabel(""), s.url + ",": WithLabel(""),
		s.url: WithToken("s3cret\nx"), s.url + "/": WithMaxWait(-1), s.url + "/a": WithStartTimeout(0),
		s.url + "/b": WithToken(""), s.url + "/c": WithToken(" \n"), "https://" + address + "," + s.url: WithTLS(&tls.Config{}),
	} {
		_, err := Open(context.Background(), url, option)
		if wantCode(t, err, "invalid_argument"); strings.Contains(err.Error(), "s3cret") {
			t.Fatal(err)
		}
	}
	for _, count := range []int{-1, maxBatch + 1} {
		_, err := open(t, s.url).Batch(count)
		wantCode(t, err, "invalid_argument")
	}
}

func TestATokenIsTrimmedAndARefusalNamesTheFix(t *testing.T) {
	for status, fix := range map[int]string{401: "WithToken gave is wrong", 404: "path is wrong", 405: "release is too old"} {
		s := script(t, func(int, object, object) int { return status })
		_, err := Open(context.Background(), s.url, WithToken(" s3cret\r\n"))
		if err == nil || !strings.Contains(err.Error(), fix) || s.seen()[0]["authorization"] != "Bearer s3cret" {
			t.Errorf("a %d gave %v, after the requests %v", status, err, s.seen())
		}
	}
}

func TestAWrongSchemeNamesTheFix(t *testing.T) {
	hangingUp := script(t, func(int, object, object) int { panic(http.ErrAbortHandler) })
	for url, fix := range map[string]string{hangingUp.url: "whether it uses https://",
		strings.Replace(hangingUp.url, "http", "oncely", 1): "is written http://"} {
		_, err := Open(context.Background(), url, WithStartTimeout(500*time.Millisecond), WithLogger(nil))
		if err == nil || !strings.Contains(err.Error(), fix) {
			t.Errorf("%s gave %v", url, err)
		}
	}
}

// With Go 1.19 the request's context ends the handshake, so only a newer Go can fail this test.
func TestAHungHandshakeLeavesNoConnection(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	s, _ := newService("https://"+listener.Addr().String(), nil)
	s.timeout = time.Second
	go s.post(context.Background(), "/", object{}, nil)
	_ = listener.(*net.TCPListener).SetDeadline(time.Now().Add(30 * time.Second))
	connection, err := listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.ReadAll(connection); err != nil {
		t.Fatalf("the client did not hang up: %v", err)
	}
}

func TestAFailureFromBeforeAFreezeDoesNotCutTheWaitShort(t *testing.T) {
	var mended atomic.Bool
	thawed := make(chan struct{})
	instance := script(t, func(n int, _, reply object) int {
		reply["until"], reply["renew_ms"] = 1<<40, 50
		if n == 0 || mended.Load() {
			return 200
		}
		if reply["revoked"] = true; n == 3 {
			<-thawed // This request is under way during the freeze, and fails after it.
			mended.Store(true)
		}
		return 503
	})
	s := open(t, instance.url)
	eventually(t, func() bool { return len(instance.seen()) > 3 })
	start := time.Now()
	_, refusal := s.Next()
	waited := time.Since(start)
	stepClock(t, time.Minute)
	time.AfterFunc(50*time.Millisecond, func() { close(thawed) })
	_, err := s.Next()
	wantCode(t, err, "none")
	if wantCode(t, refusal, "lease_expired"); waited >= s.minter.maxWait {
		t.Fatal("before the freeze, the call waited although renewals kept failing")
	}
}

func TestARevokedGrantStopsAtOnceAndMintingResumes(t *testing.T) {
	mended := make(chan struct{})
	s := open(t, script(t, func(n int, _, reply object) int {
		select {
		case <-mended:
		default:
			if reply["renew_ms"] = 50; n > 0 {
				reply["revoked"], reply["code"], reply["detail"] = true, "clock_untrusted", "set the clock"
				return 409
			}
		}
		return 200
	}).url)
	var err error
	eventually(t, func() bool { _, err = s.Next(); return err != nil })
	if wantCode(t, err, "clock_untrusted"); !strings.Contains(err.Error(), "set the clock") {
		t.Fatal(err)
	}
	close(mended)
	eventually(t, func() bool { _, err = s.Next(); return err == nil })
}

func TestAGrantWithAnotherLayoutIsRefused(t *testing.T) {
	s := open(t, script(t, func(n int, _, reply object) int {
		reply["epoch_ms"], reply["valid_ms"], reply["renew_ms"] = standard.EpochMs+int64(n), 1500, 50
		return 200
	}).url)
	eventually(t, func() bool { _, err := s.Next(); return code(err) == "namespace_mismatch" })
	if s.Layout() != DefaultLayout() || s.Node() != 0 {
		t.Fatal("the grant was installed")
	}
}

func TestMintingStartsARenewalAfterAFreeze(t *testing.T) {
	s := open(t, script(t, func(_ int, _, reply object) int {
		reply["until"], reply["valid_ms"], reply["renew_ms"] = 1<<40, 600_000, 200_000
		return 200
	}).url)
	stepClock(t, 201*time.Second)
	_, err := s.Next()
	wantCode(t, err, "none")
	eventually(t, func() bool { return s.Node() == 1 })
}

func TestAClockPastEveryGrantDoesNotFloodTheService(t *testing.T) {
	instance := script(t, healthy)
	s := open(t, instance.url)
	s.minter.maxWait = 0
	stepClock(t, time.Hour)
	start := time.Now()
	for time.Since(start) < 500*time.Millisecond {
		wantRefusal(t, s, "lease_expired")
	}
	if count := len(instance.seen()); count > 6+int(time.Since(start)/(500*time.Millisecond)) {
		t.Fatalf("there were %d requests", count)
	}
}

func TestClosingReleasesOnceAndNamesTheFirstUnusedTick(t *testing.T) {
	instance := script(t, healthy)
	s := open(t, instance.url)
	ids, err := s.Batch(50_000)
	wantCode(t, err, "none")
	wantCode(t, s.Close(), "none")
	wantCode(t, s.Close(), "none")
	wantRefusal(t, s, "closed")
	release := instance.seen()[1]
	if len(instance.seen()) != 2 || release["path"] != "/v1/grants/release" || release["receipt"] != "0" ||
		release["first_unused"] != float64(ids[len(ids)-1]>>22+1) {
		t.Fatalf("the requests were %v", instance.seen())
	}
}

func TestClosingDoesNotWaitOutARetryMs(t *testing.T) {
	instance := script(t, func(n int, _, reply object) int {
		if reply["renew_ms"] = 50; n == 1 {
			reply["retry_ms"] = 60_000
			return 503
		}
		return 200
	})
	s := open(t, instance.url)
	eventually(t, func() bool { return len(instance.seen()) == 2 })
	if wantCode(t, s.Close(), "none"); instance.seen()[2]["path"] != "/v1/grants/release" {
		t.Fatalf("the requests were %v", instance.seen())
	}
}

func TestGoroutinesNeverShareATicket(t *testing.T) {
	tickets, err := OpenTickets(context.Background(), script(t, healthy).url, "orders", WithLogger(nil))
	wantCode(t, err, "none")
	defer tickets.Close()
	const goroutines, each = 8, 10_000
	batches := make(chan []ID, goroutines)
	for i := 0; i < goroutines; i++ {
		go func() {
			ids, _ := tickets.Batch(each) // A failure shows in the count below.
			batches <- ids
		}()
	}
	seen := map[ID]bool{}
	for i := 0; i < goroutines; i++ {
		for _, id := range <-batches {
			seen[id] = true
		}
	}
	if len(seen) != goroutines*each {
		t.Fatalf("there were %d different tickets", len(seen))
	}
}

func TestTicketsUseEachBlockOnceAndBlocksGrow(t *testing.T) {
	instance := script(t, func(n int, _, reply object) int {
		if reply["code"] = "counter_exhausted"; n >= 3 {
			return 409
		}
		return 200
	})
	tickets, err := OpenTickets(context.Background(), instance.url, "orders", WithLogger(nil))
	wantCode(t, err, "none")
	for n, count := range []int{1000, 4000, 16_000} {
		ids, err := tickets.Batch(count)
		wantCode(t, err, "none")
		for i, id := range ids {
			if id != ID(1<<60+n<<32+3*i) {
				t.Fatalf("ticket %d of block %d is %d", i, n, id)
			}
		}
	}
	_, err = tickets.Next()
	wantCode(t, err, "counter_exhausted")
	tickets.Close()
	_, err = tickets.Next()
	wantCode(t, err, "closed")
}

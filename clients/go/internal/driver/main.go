// The driver lets the conformance suite use this client. It answers each line of standard input
// with one line, which starts with "ok" or with "error CODE".
//
//	driver URL[,URL]... [token=T] [ca=FILE] [label=L] [namespace=N] [start_timeout_ms=N] [max_wait_ms=N]
package main

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"oncely"
	"oncely/internal/clock"
)

type driver struct {
	url      string
	options  []oncely.Option
	ids      *oncely.Snowflake
	counters map[string]*oncely.Tickets
	run      *run
}

func main() {
	if len(os.Args) < 2 {
		log.Fatal("give the service's URL")
	}
	d := &driver{url: os.Args[1], counters: map[string]*oncely.Tickets{}}
	for _, argument := range os.Args[2:] {
		d.configure(argument)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		// The padding makes a missing word an empty one.
		values, err := d.obey(append(strings.Fields(lines.Text()), "", "", ""))
		var failure *oncely.Error
		if errors.As(err, &failure) {
			fmt.Println("error", failure.Code, strings.ReplaceAll(failure.Message, "\n", " "))
		} else if err != nil {
			log.Fatal(err)
		} else if len(values) == 0 {
			fmt.Println("ok")
		} else {
			fmt.Println("ok", strings.Trim(fmt.Sprint(values), "[]"))
		}
	}
}

func number(text string) int64 {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func milliseconds(text string) time.Duration { return time.Duration(number(text)) * time.Millisecond }

func (d *driver) configure(argument string) {
	switch name, value, _ := strings.Cut(argument, "="); name {
	case "token":
		d.options = append(d.options, oncely.WithToken(value))
	case "label":
		d.options = append(d.options, oncely.WithLabel(value))
	case "namespace":
		d.options = append(d.options, oncely.WithNamespace(value))
	case "start_timeout_ms":
		d.options = append(d.options, oncely.WithStartTimeout(milliseconds(value)))
	case "max_wait_ms":
		d.options = append(d.options, oncely.WithMaxWait(milliseconds(value)))
	case "ca":
		authorities := x509.NewCertPool()
		if pem, err := os.ReadFile(value); err != nil || !authorities.AppendCertsFromPEM(pem) {
			log.Fatalf("%s is no readable file of certificates", value)
		}
		d.options = append(d.options, oncely.WithTLS(&tls.Config{RootCAs: authorities}))
	default:
		log.Fatalf("%q is no option", name)
	}
}

func (d *driver) obey(words []string) (values []oncely.ID, err error) {
	switch words[0] {
	case "open":
		d.ids, err = oncely.Open(context.Background(), d.url, d.options...)
	case "next":
		return repeat(number(words[1]), d.ids.Next)
	case "batch":
		return d.ids.Batch(int(number(words[1])))
	case "step":
		clock.SetOffset(milliseconds(words[1]))
		time.Sleep(time.Millisecond) // The client looks at the wall clock once a millisecond.
	case "run":
		d.run, err = startRun(d.ids, words[1])
	case "stop":
		return d.run.stop()
	case "block":
		time.Sleep(milliseconds(words[1]))
		return repeat(1, d.ids.Next)
	case "tickets":
		return d.tickets(words[1], number(words[2]))
	case "decompose":
		return d.decompose(words[1])
	case "range":
		first, last := d.layout().Range(time.UnixMilli(number(words[1])), time.UnixMilli(number(words[2])))
		return []oncely.ID{first, last}, nil
	case "close":
		d.close()
	default:
		err = fmt.Errorf("%q is no command", words[0])
	}
	return nil, err
}

func repeat(count int64, next func() (oncely.ID, error)) (ids []oncely.ID, err error) {
	ids = make([]oncely.ID, count)
	for i := 0; i < len(ids) && err == nil; i++ {
		ids[i], err = next()
	}
	return ids, err
}

func (d *driver) layout() oncely.Layout {
	if d.ids == nil {
		return oncely.DefaultLayout()
	}
	return d.ids.Layout()
}

func (d *driver) decompose(text string) ([]oncely.ID, error) {
	id, err := oncely.ParseID(text)
	if err != nil {
		return nil, err
	}
	parts, err := d.layout().Decompose(id)
	return []oncely.ID{oncely.ID(parts.Time.UnixMilli()), oncely.ID(parts.Node), oncely.ID(parts.Sequence)}, err
}

func (d *driver) tickets(counter string, count int64) ([]oncely.ID, error) {
	if d.counters[counter] == nil {
		opened, err := oncely.OpenTickets(context.Background(), d.url, counter, d.options...)
		if err != nil {
			return nil, err
		}
		d.counters[counter] = opened
	}
	single, err := repeat(count/2, d.counters[counter].Next)
	if err != nil {
		return nil, err
	}
	rest, err := d.counters[counter].Batch(int(count - count/2))
	return append(single, rest...), err
}

func (d *driver) close() {
	for _, counter := range d.counters {
		counter.Close()
	}
	if d.ids != nil {
		if err := d.ids.Close(); err != nil {
			log.Print(err) // The generator is closed even if its node could not be given back.
		}
	}
}

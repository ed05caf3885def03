// The crowd is many clients in one process, for the test of a large fleet.
//
//	crowd CLIENTS URL URL FILE
//
// Half of the clients list each URL first. The program prints "opened" once all are open. Each
// writes an ID to FILE every 50 ms until standard input ends. The last line is a summary in JSON.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"oncely"
)

var (
	stopping        atomic.Bool
	opening, living sync.WaitGroup

	mu      sync.Mutex // It guards the output and the summary.
	output  *bufio.Writer
	summary struct{ Minted, Refused, ChangedNode, NotReleased int }
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: crowd CLIENTS URL URL FILE")
	}
	clients, urls := must(strconv.Atoi(os.Args[1])), os.Args[2:4]
	output = bufio.NewWriter(must(os.Create(os.Args[4])))
	opening.Add(clients)
	living.Add(clients)
	for i := 0; i < clients; i++ {
		go live(urls[i%2] + "," + urls[1-i%2])
	}
	opening.Wait()
	fmt.Println("opened")
	must(io.Copy(io.Discard, os.Stdin))
	stopping.Store(true)
	living.Wait()
	fmt.Printf("%s\n", must(json.Marshal(must(summary, output.Flush()))))
}

func live(urls string) {
	defer living.Done()
	ids := must(oncely.Open(context.Background(), urls))
	opening.Done()
	firstNode := ids.Node()
	for ; !stopping.Load(); time.Sleep(50 * time.Millisecond) {
		id, err := ids.Next()
		mu.Lock()
		if err != nil {
			log.Print(err)
			summary.Refused++
		} else {
			fmt.Fprintln(output, id)
			summary.Minted++
		}
		mu.Unlock()
	}
	err := ids.Close()
	mu.Lock()
	defer mu.Unlock()
	if ids.Node() != firstNode {
		summary.ChangedNode++
	}
	if err != nil {
		log.Print(err)
		summary.NotReleased++
	}
}

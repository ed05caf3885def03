// This program times the Go client. bench/clients_go.py builds it and starts its two services.
//
//	bench WIDE_LAYOUT_URL DEFAULT_LAYOUT_URL SECONDS
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"sort"
	"sync"
	"time"

	"oncely"
)

// peer makes that many IDs with bwmarrin/snowflake. It is nil without the build tag "peer".
var peer func(calls int)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func minting(ids *oncely.Snowflake) func(calls int) {
	return func(calls int) {
		for i := 0; i < calls; i++ {
			if _, err := ids.Next(); err != nil {
				log.Fatal(err)
			}
		}
	}
}

// nanoseconds returns the elapsed time for each call, when the goroutines share the calls.
func nanoseconds(mint func(calls int), goroutines, calls int) float64 {
	var running sync.WaitGroup
	running.Add(goroutines)
	start := time.Now()
	for i := 0; i < goroutines; i++ {
		go func() {
			defer running.Done()
			mint(calls / goroutines)
		}()
	}
	running.Wait()
	return float64(time.Since(start)) / float64(calls)
}

func median(values []float64) float64 {
	sort.Float64s(values)
	return values[len(values)/2]
}

func compare(ours func(calls int), goroutines int, length time.Duration) {
	const calls = 100_000
	var mine, theirs []float64
	for start := time.Now(); len(mine) == 0 || time.Since(start) < length; {
		mine = append(mine, nanoseconds(ours, goroutines, calls))
		if peer != nil {
			theirs = append(theirs, nanoseconds(peer, goroutines, calls))
		}
	}
	fmt.Printf("Next, goroutines %d: %.1f ns", goroutines, median(mine))
	if peer != nil {
		fmt.Printf(", bwmarrin/snowflake %.1f ns, %.2fx", median(theirs), median(mine)/median(theirs))
	}
	fmt.Println()
}

func sustain(mint func(calls int), goroutines int, length time.Duration) {
	const budget = 4_096_000
	nanoseconds(mint, goroutines, 2*budget) // This uses up the second that a generator may borrow.
	rate := 1e9 / nanoseconds(mint, goroutines, int(budget*length.Seconds()))
	fmt.Printf("sustained, goroutines %d: %.0f IDs/s, %.1f%% of the bit budget\n", goroutines, rate, rate/budget*100)
}

func main() {
	wide := must(oncely.Open(context.Background(), os.Args[1]))
	defer wide.Close()
	standard := must(oncely.Open(context.Background(), os.Args[2]))
	defer standard.Close()
	length := must(time.ParseDuration(os.Args[3] + "s"))
	for _, goroutines := range []int{1, 8} {
		compare(minting(wide), goroutines, length)
	}
	for _, goroutines := range []int{1, 1000} {
		sustain(minting(standard), goroutines, length)
	}
}

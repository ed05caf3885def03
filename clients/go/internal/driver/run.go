package main

import (
	"fmt"
	"log"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"oncely"
)

// A run is two goroutines that mint in the background, and append their IDs to a file.
type run struct {
	file               *os.File
	minted, refused    atomic.Int64
	stopping, disorder atomic.Bool
	running            sync.WaitGroup
}

func startRun(ids *oncely.Snowflake, path string) (*run, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	r := &run{file: file}
	r.running.Add(2)
	go r.mint(ids)
	go r.mint(ids)
	return r, nil
}

func (r *run) mint(ids *oncely.Snowflake) {
	defer r.running.Done()
	for last := oncely.ID(-1); !r.stopping.Load(); time.Sleep(time.Millisecond) {
		var lines []byte
		for i := 0; i < 20; i++ {
			id, err := ids.Next()
			if err != nil {
				r.refused.Add(1)
				break
			}
			if id <= last {
				r.disorder.Store(true)
			}
			last, lines = id, fmt.Appendln(lines, id)
			r.minted.Add(1)
		}
		if _, err := r.file.Write(lines); err != nil {
			log.Fatal(err)
		}
	}
}

func (r *run) stop() ([]oncely.ID, error) {
	r.stopping.Store(true)
	r.running.Wait()
	if r.disorder.Load() {
		return nil, &oncely.Error{Code: "order", Message: "a goroutine saw an ID that did not rise"}
	}
	return []oncely.ID{oncely.ID(r.minted.Load()), oncely.ID(r.refused.Load())}, r.file.Close()
}

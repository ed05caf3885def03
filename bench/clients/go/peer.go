//go:build peer

package main

import "github.com/bwmarrin/snowflake"

func init() {
	snowflake.NodeBits, snowflake.StepBits = 4, 18
	node := must(snowflake.NewNode(1))
	peer = func(calls int) {
		for i := 0; i < calls; i++ {
			node.Generate()
		}
	}
}

module bench

go 1.19

require oncely v0.0.0

replace oncely => ../../../clients/go

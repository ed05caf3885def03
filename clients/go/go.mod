module oncely

go 1.19

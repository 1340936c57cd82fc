module gmpsched/bench

go 1.26

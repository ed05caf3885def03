oncely_test_program(drill_worker drill/worker.cpp)
oncely_test_program(drill_expand drill/expand.cpp)

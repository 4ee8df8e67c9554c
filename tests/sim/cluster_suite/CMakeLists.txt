kindling_test(sim_cluster USES sim_cluster)
set_tests_properties(sim_cluster PROPERTIES COST 100)  # the longest, so it starts first

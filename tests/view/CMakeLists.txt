kindling_test(view USES view)

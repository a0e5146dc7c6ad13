# Needs only the standard library.
add_library(halfpixel_admission STATIC call_limit.cc memory_budget.cc scheduler.cc thread_pool.cc)
target_link_libraries(halfpixel_admission PUBLIC Threads::Threads)

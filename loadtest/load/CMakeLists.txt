add_executable(halfpixel-load driver.cc figures.cc ledger.cc main.cc)
target_link_libraries(halfpixel-load PRIVATE halfpixel_cli halfpixel_wire)

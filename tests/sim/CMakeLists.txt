file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(covey-sim ${sources})
target_link_libraries(covey-sim PRIVATE covey_core covey_warnings)

# See stand_ins.h.
foreach(function
        aead_xchacha20poly1305_ietf_encrypt aead_xchacha20poly1305_ietf_decrypt
        aead_chacha20poly1305_ietf_encrypt aead_chacha20poly1305_ietf_decrypt
        aead_aes256gcm_is_available scalarmult_base scalarmult)
    target_link_options(covey-sim PRIVATE LINKER:--wrap=crypto_${function})
endforeach()

function(covey_add_sim_test name)
    add_test(NAME sim.${name} COMMAND covey-sim ${ARGN})
    set_tests_properties(sim.${name} PROPERTIES TIMEOUT 900)
endfunction()

covey_add_sim_test(random_schedules --seeds 1..2000 --jobs 2)
covey_add_sim_test(a_seed_replays_exactly --seeds 1..100 --twice)

add_test(NAME sim.mutations_still_apply COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/mutate --check)

file(GLOB scripts CONFIGURE_DEPENDS scenarios/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scripts})
foreach(script IN LISTS scripts)
    file(STRINGS ${script} entries REGEX "^ +SCENARIO\\(")
    foreach(entry IN LISTS entries)
        string(REGEX MATCH "[a-z][a-z0-9_]+" name "${entry}")
        covey_add_sim_test(${name} --scenario ${name})
    endforeach()
endforeach()

# These take minutes under a sanitizer.
set_tests_properties(sim.a_thousand_nodes_form_in_10_s_and_hear_of_a_claim_in_2
    sim.an_hour_of_10_percent_loss_evicts_nobody sim.memory_is_bounded_over_a_thousand_restarts
    PROPERTIES LABELS long)

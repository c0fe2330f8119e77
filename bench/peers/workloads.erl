%% The workloads of covey-bench, for Erlang/OTP. erlang.py starts the nodes and tunes them.
%% As there, the clock stops only when the receiver has confirmed the count.
-module(workloads).
-export([main/1, write_tls_options/1, announce/0]).

-define(BURST, 1000).

%% The fastest of the heap sizes that were tried, from the default to a million words.
-define(LOCAL_HEAP, {min_heap_size, 30000}).
-define(REMOTE_HEAP, {min_heap_size, 10000}).

%% Prints, as JSON, the value of each run after a warm-up; with Runs 0, that of a single cold run.
main([Case, Runs, Millis | Nodes]) ->
    Peers = [list_to_atom(Node) || Node <- Nodes],
    [true = net_kernel:connect_node(Peer) || Peer <- Peers],
    ok = global:sync(),
    Run = fun() -> in_new_process(list_to_atom(Case), Peers, list_to_integer(Millis)) end,
    Values =
        case list_to_integer(Runs) of
            0 -> [Run()];
            Count -> tl([Run() || _ <- lists:seq(0, Count)])
        end,
    io:format("~s~n", [json:encode(Values)]),
    halt().

announce() ->
    io:format("serving~n").

in_new_process(Case, Peers, Millis) ->
    Heap =
        case Peers of
            [] -> ?LOCAL_HEAP;
            _ -> ?REMOTE_HEAP
        end,
    {Pid, Monitor} = spawn_opt(fun() -> exit({value, run(Case, Peers, Millis)}) end, [monitor, Heap]),
    receive
        {'DOWN', Monitor, process, Pid, Reason} ->
            {value, Value} = Reason,
            Value
    end.

run(local_tell, [], Millis) ->
    tell(spawn_opt(fun sink/0, [link, ?LOCAL_HEAP]), 64, Millis);
run(local_ping_pong, [], Millis) ->
    Echo = spawn_opt(fun echo/0, [link, ?LOCAL_HEAP]),
    Payload = payload(64),
    rate(Millis, fun() -> asks(Echo, Payload, ?BURST) end);
run(local_spawn, [], Millis) ->
    Counter = counters:new(1, []),
    rate(Millis, fun() -> spawn_round(Counter) end);
run(idle_actor_bytes, [], _) ->
    Count = 1000000,
    Before = resident_bytes(),
    times(Count, fun() -> spawn(erlang, hibernate, [erlang, exit, [normal]]) end),
    timer:sleep(1000),
    true = erlang:system_info(process_count) > Count,
    (resident_bytes() - Before) / Count;
run(remote_tell_64, [Peer], Millis) ->
    tell(remote(Peer, fun sink/0), 64, Millis);
run(remote_tell_1k, [Peer], Millis) ->
    tell(remote(Peer, fun sink/0), 1024, Millis);
run(remote_tell_64k, [Peer], Millis) ->
    %% Longer, because Nagle's algorithm can hold up the last message for 40 ms.
    tell(remote(Peer, fun sink/0), 65536, 4 * Millis);
run(remote_ask_p50_us, [Peer], Millis) ->
    Echo = spawn_opt(Peer, fun echo/0, [link, ?REMOTE_HEAP]),
    Latencies = lists:sort(latencies(Echo, payload(64), deadline(Millis))),
    lists:nth(length(Latencies) div 2 + 1, Latencies) / 1000;
run(remote_ask_256, [Peer], Millis) ->
    Echo = remote(Peer, fun echo/0),
    Message = {self(), payload(64)},
    timed(fun() ->
        times(256, fun() -> Echo ! Message end),
        Refilled = repeat(deadline(Millis), fun() -> refill(Echo, Message, 256) end),
        times(256, fun() -> receive <<_:64/binary>> -> ok end end),
        Refilled + 256
    end);
run(claim_seq, [_, _], Millis) ->
    claims(1, Millis);
run(claim_64, [_, _], Millis) ->
    claims(64, Millis);
run(lookup, [_, _], Millis) ->
    Names = [iolist_to_binary(io_lib:format("a1b2c3-~8.16.0b", [N])) || N <- lists:seq(1, 1000)],
    [claim(Name) || Name <- Names, global:whereis_name(Name) =:= undefined],
    rate(Millis, fun() -> look_up(Names, 0) end);
run(notice_kill_s, [Peer], _) ->
    OsPid = erpc:call(Peer, os, getpid, []),
    Killer = open_port({spawn, "sh -c 'read pid; kill -KILL $pid'"}, []),
    true = monitor_node(Peer, true),
    timer:sleep(200),
    Start = now_ns(),
    port_command(Killer, [OsPid, "\n"]),
    receive
        {nodedown, Peer} -> (now_ns() - Start) / 1.0e9
    end.

%% Clocks

now_ns() -> erlang:monotonic_time(nanosecond).

deadline(Millis) -> now_ns() + Millis * 1000000.

timed(Work) ->
    Start = now_ns(),
    Count = Work(),
    Count * 1.0e9 / (now_ns() - Start).

rate(Millis, Round) -> timed(fun() -> repeat(deadline(Millis), Round) end).

repeat(Deadline, Round) ->
    Count = Round(),
    case now_ns() < Deadline of
        true -> Count + repeat(Deadline, Round);
        false -> Count
    end.

times(0, _) -> ok;
times(Count, Work) -> Work(), times(Count - 1, Work).

%% Mail

payload(Size) -> binary:copy(rand:bytes(Size)).

remote(Peer, Body) -> spawn_opt(Peer, Body, [link, ?REMOTE_HEAP, {message_queue_data, off_heap}]).

sink() -> sink(0).

sink(Count) ->
    receive
        {count, Asker} -> Asker ! {count, Count};
        _ -> sink(Count + 1)
    end.

tell(Sink, Size, Millis) ->
    Payload = payload(Size),
    timed(fun() ->
        Sent = repeat(deadline(Millis), fun() -> send(Sink, Payload, ?BURST) end),
        Sink ! {count, self()},
        receive
            {count, Received} -> Sent = Received
        end
    end).

send(_, _, 0) -> ?BURST;
send(Sink, Payload, Left) -> Sink ! Payload, send(Sink, Payload, Left - 1).

echo() ->
    receive
        {Asker, Payload} -> Asker ! Payload
    end,
    echo().

asks(_, _, 0) ->
    ?BURST;
asks(Echo, Payload, Left) ->
    Echo ! {self(), Payload},
    receive
        <<_:64/binary>> -> asks(Echo, Payload, Left - 1)
    end.

latencies(Echo, Payload, Deadline) ->
    Start = now_ns(),
    asks(Echo, Payload, 1),
    case now_ns() of
        End when End < Deadline -> [End - Start | latencies(Echo, Payload, Deadline)];
        End -> [End - Start]
    end.

refill(Echo, Message, Count) ->
    times(Count, fun() -> receive <<_:64/binary>> -> Echo ! Message end end),
    Count.

%% Processes and names

spawn_round(Counter) ->
    Goal = counters:get(Counter, 1) + ?BURST,
    Body = fun() -> counters:add(Counter, 1, 1) end,
    times(?BURST, fun() -> spawn(Body) end),
    wait_for_count(Counter, Goal).

wait_for_count(Counter, Goal) ->
    case counters:get(Counter, 1) of
        Goal -> ?BURST;
        _ -> erlang:yield(), wait_for_count(Counter, Goal)
    end.

resident_bytes() ->
    {ok, Text} = file:read_file("/proc/self/smaps_rollup"),
    {match, [Kib]} = re:run(Text, "Rss: +(\\d+)", [{capture, all_but_first, binary}]),
    1024 * binary_to_integer(Kib).

claim(Name) ->
    yes = global:register_name(Name, spawn(fun() -> receive stop -> ok end end)),
    1.

claims(Width, Millis) ->
    Parent = self(),
    Deadline = deadline(Millis),
    Lane = fun() -> Parent ! {claimed, repeat(Deadline, fun() -> claim(make_ref()) end)} end,
    timed(fun() ->
        Lanes = [spawn_link(Lane) || _ <- lists:seq(1, Width)],
        lists:sum([receive {claimed, Count} -> Count end || _ <- Lanes])
    end).

look_up([], Found) ->
    Found;
look_up([Name | Rest], Found) ->
    true = is_pid(global:whereis_name(Name)),
    look_up(Rest, Found + 1).

%% TLS 1.3 with AES-128-GCM, and certificates made for this run alone.
write_tls_options([Path]) ->
    Key = {key, {namedCurve, secp256r1}},
    Chain = #{root => [Key, {digest, sha256}], peer => [Key, {digest, sha256}]},
    #{server_config := Server, client_config := Client} =
        public_key:pkix_test_data(#{server_chain => Chain, client_chain => Chain}),
    Common = [
        {versions, ['tlsv1.3']},
        {ciphers, [ssl:str_to_suite("TLS_AES_128_GCM_SHA256")]},
        {verify, verify_none}
    ],
    Options = [{server, Common ++ Server}, {client, Common ++ Client}],
    ok = file:write_file(Path, io_lib:format("~w.~n", [Options])),
    halt().

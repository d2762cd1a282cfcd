-- pg_dump --inserts of what app.record() leaves, less the schema's name, so that it loads into any.
CREATE TABLE handrail_events (
    run_id text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    token bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE handrail_format (
    version integer NOT NULL
);
CREATE TABLE handrail_leases (
    name text NOT NULL COLLATE pg_catalog."C",
    token uuid NOT NULL,
    lapses_at timestamp with time zone NOT NULL
);
CREATE TABLE handrail_runs (
    number bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL,
    task text NOT NULL,
    status text NOT NULL,
    needs_person boolean NOT NULL,
    expires_at double precision,
    started_at double precision NOT NULL,
    updated_at double precision NOT NULL
);
ALTER TABLE handrail_runs ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME handrail_runs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO handrail_events VALUES ('finished', 0, -4699076279431346504, '{"type":"run_started","app":"shop","task":"finished","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202373.9417336}');
INSERT INTO handrail_events VALUES ('finished', 1, 1382738782133349081, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"f68488beddf5045d9cd10be4:1","data":"finished","at":1798202374.0634146}');
INSERT INTO handrail_events VALUES ('finished', 2, 7814153566222222242, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.071415}');
INSERT INTO handrail_events VALUES ('finished', 3, 386980265217318187, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.073343}');
INSERT INTO handrail_events VALUES ('finished', 4, 3178580897158731069, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.015976,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798202374.0794265}');
INSERT INTO handrail_events VALUES ('finished', 5, -7417868830589961669, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000409,"next":{"type":"propose","id":"finished.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"finished"},"key":"ca1558c6-701b-447f-a58d-18a2fa44c769"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"finished"},"key":"c4f5053d-e404-4c81-80d3-fc386d76827d"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"finished"},"key":"763aff54-82a5-4c10-9961-522470368166"}],"expires_at":4951802374.091759,"digest":"92a418e7cddf10bee32def5eb07594dd67982305f16a3bcea2046263809f7227"},"at":1798202374.091829}');
INSERT INTO handrail_events VALUES ('finished', 6, 1337514296568137112, '{"type":"approved","proposal":"finished.p1","digest":"92a418e7cddf10bee32def5eb07594dd67982305f16a3bcea2046263809f7227","at":1798202374.1179452,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('finished', 7, 6442402988431949833, '{"type":"claimed","at":1798202374.1271243}');
INSERT INTO handrail_events VALUES ('finished', 8, -3102550978492784709, '{"type":"write_started","write":"finished.p1.w1","at":1798202374.1312916}');
INSERT INTO handrail_events VALUES ('finished', 9, 5511024535155053291, '{"type":"write_ended","write":"finished.p1.w1","state":"written","receipt":1,"at":1798202374.1390839}');
INSERT INTO handrail_events VALUES ('finished', 10, -4999189813340929471, '{"type":"write_started","write":"finished.p1.w2","at":1798202374.1465623}');
INSERT INTO handrail_events VALUES ('finished', 11, -8287945181250264436, '{"type":"write_ended","write":"finished.p1.w2","state":"written","receipt":2,"at":1798202374.1475482}');
INSERT INTO handrail_events VALUES ('finished', 12, 8628094532193006844, '{"type":"write_started","write":"finished.p1.w3","at":1798202374.160314}');
INSERT INTO handrail_events VALUES ('finished', 13, 1456581826253666940, '{"type":"write_ended","write":"finished.p1.w3","state":"written","receipt":3,"at":1798202374.1655047}');
INSERT INTO handrail_events VALUES ('waiting', 0, -4063548231923592859, '{"type":"run_started","app":"shop","task":"waiting","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.1753461}');
INSERT INTO handrail_events VALUES ('waiting', 1, 8752234037847596685, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"b743c28e4ffd4d1421fcf896:1","data":"waiting","at":1798202374.187245}');
INSERT INTO handrail_events VALUES ('waiting', 2, -163566081412896925, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.191206}');
INSERT INTO handrail_events VALUES ('waiting', 3, 5878145636155253592, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.1951668}');
INSERT INTO handrail_events VALUES ('waiting', 4, -265874241877633910, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.011964,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798202374.1992102}');
INSERT INTO handrail_events VALUES ('waiting', 5, 2415479031187441060, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000195,"next":{"type":"propose","id":"waiting.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"waiting"},"key":"6f900cf6-0245-43c1-93d5-3a8569a76a61"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"waiting"},"key":"d9c99d36-0a23-4b81-99ba-93941dd35180"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"waiting"},"key":"dbaaa28d-9006-4d29-8e56-ab0028e04c6a"}],"expires_at":4951802374.2035675,"digest":"f3b3123e021ddf35517f57d100f34d8ab5b04385ca05aab1c8bd1b905bbc88bf"},"at":1798202374.203614}');
INSERT INTO handrail_events VALUES ('edited', 0, -8640429342094886353, '{"type":"run_started","app":"shop","task":"edited","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.214547}');
INSERT INTO handrail_events VALUES ('edited', 1, 8925752517339069007, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"ed2a74966c88ffa1eada3396:1","data":"edited","at":1798202374.2233891}');
INSERT INTO handrail_events VALUES ('edited', 2, -5487609892584650629, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.2269511}');
INSERT INTO handrail_events VALUES ('edited', 3, -9046891232609272927, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.2311435}');
INSERT INTO handrail_events VALUES ('edited', 4, -1228479170787235694, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.01151,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798202374.2349074}');
INSERT INTO handrail_events VALUES ('edited', 5, 6125815748651756804, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000165,"next":{"type":"propose","id":"edited.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"edited"},"key":"4010307d-0783-4b25-b3c6-d8935dcb664a"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"edited"},"key":"dbeb3fe4-41e4-4708-9010-f9a107ce92b9"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"edited"},"key":"feca9cd6-6e54-49cb-beae-b7bb7a046f28"}],"expires_at":4951802374.239474,"digest":"fdde9921cbe36a4cd783e2fd6640d38bd1645c046844c44cd7f197d72c1f05fa"},"at":1798202374.239519}');
INSERT INTO handrail_events VALUES ('edited', 6, 5680934137950549740, '{"type":"edited","proposal":"edited.p1","replacement":{"type":"propose","id":"edited.p2","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"edited"},"key":"8f362a6c-32a8-4031-8223-05a2da13a2b4"},{"tool":"put","destination":"the shop","arguments":{"n":20,"task":"edited"},"key":"acbadb7a-fbee-450d-a549-b88ada342977"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"edited"},"key":"6b486f2e-0530-4a72-96cb-0645ceb35a67"}],"expires_at":4951802374.239474,"digest":"510901803137be797ec560547e14b67e97c68e492f44f658bc4216b25af70761"},"at":1798202374.251518,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('refused', 0, -2756503801453453979, '{"type":"run_started","app":"shop","task":"refused","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.2550814}');
INSERT INTO handrail_events VALUES ('refused', 1, -6231108814089996268, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"71230b50d650241fc0b8082b:1","data":"refused","at":1798202374.2631197}');
INSERT INTO handrail_events VALUES ('refused', 3, 767546352568114457, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.2710943}');
INSERT INTO handrail_events VALUES ('refused', 2, 4843324897757703644, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.2647328}');
INSERT INTO handrail_events VALUES ('refused', 4, 1532526666350127702, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.010182,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798202374.273321}');
INSERT INTO handrail_events VALUES ('refused', 6, 4986684840872770235, '{"type":"approved","proposal":"refused.p1","digest":"5ece44ea3e0fec8d06abf9ba1a9a428a51bbb2178c6f77958417728d235de818","at":1798202374.2896802,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('refused', 7, 6687206433797332871, '{"type":"claimed","at":1798202374.2969394}');
INSERT INTO handrail_events VALUES ('refused', 8, -6902909530907570946, '{"type":"write_started","write":"refused.p1.w1","at":1798202374.3030975}');
INSERT INTO handrail_events VALUES ('refused', 10, 3828303388288622908, '{"type":"write_started","write":"refused.p1.w2","at":1798202374.3175678}');
INSERT INTO handrail_events VALUES ('crashed', 0, -7605402179299306140, '{"type":"run_started","app":"shop","task":"crashed","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.3370473}');
INSERT INTO handrail_events VALUES ('crashed', 2, 5566431804130376445, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.3469794}');
INSERT INTO handrail_events VALUES ('crashed', 4, 1509288407376404606, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.009892,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798202374.352997}');
INSERT INTO handrail_events VALUES ('crashed', 6, -1693192020781911320, '{"type":"approved","proposal":"crashed.p1","digest":"33f2205104a5708bb5fe35353d9dca3ef1dcfbdcebf10b660354fecfdd070d8a","at":1798202374.369673,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('crashed', 7, -417654164600275884, '{"type":"claimed","at":1798202374.3716927}');
INSERT INTO handrail_events VALUES ('crashed', 8, -1624189362298294611, '{"type":"write_started","write":"crashed.p1.w1","at":1798202374.3800619}');
INSERT INTO handrail_events VALUES ('crashed', 10, 1647323755905146049, '{"type":"write_started","write":"crashed.p1.w2","at":1798202374.3924885}');
INSERT INTO handrail_events VALUES ('mid-turn', 0, 6391785694539692518, '{"type":"run_started","app":"shop","task":"mid-turn","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.4030178}');
INSERT INTO handrail_events VALUES ('mid-turn', 2, -723656860853387414, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.4055936}');
INSERT INTO handrail_events VALUES ('starved', 0, 3463871224656570330, '{"type":"run_started","app":"shop","task":"starved","agent":"lead","budget":{"model_calls":1,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.415009}');
INSERT INTO handrail_events VALUES ('starved', 2, 4027385450073763562, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.420267}');
INSERT INTO handrail_events VALUES ('starved', 4, -4922170082445778077, '{"type":"halted","branch":"main","cause":"budget","error":"the limit of 1 model calls is reached (model_calls=1)","at":1798202374.4237113}');
INSERT INTO handrail_events VALUES ('question', 0, 5966629955602977366, '{"type":"run_started","app":"shop","task":"question","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.4294546}');
INSERT INTO handrail_events VALUES ('question', 2, 7160822209750901412, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.4403975}');
INSERT INTO handrail_events VALUES ('question', 4, 8729907805601515734, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.007933,"next":{"type":"ask","question":"Größe?"},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798202374.4469793}');
INSERT INTO handrail_events VALUES ('branches', 0, -1651761251555462378, '{"type":"run_started","app":"shop","task":"branches","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798202374.4503176}');
INSERT INTO handrail_events VALUES ('branches', 2, 7907551809436323696, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798202374.4568586}');
INSERT INTO handrail_events VALUES ('branches', 4, -8647505851474826420, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.004658,"next":{"type":"fan_out","requests":[{"type":"hand_off","to":"inner","reason":"one"},{"type":"hand_off","to":"flaky","reason":"two"}]},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798202374.4597116}');
INSERT INTO handrail_events VALUES ('branches', 6, 4955723141058598580, '{"type":"turn_failed","branch":"b2","agent":"flaky","seconds":0.003115,"error":"flaky failed and gave no reason.","next":{"type":"try_again","not_before":1798202374.5213027},"output":"flaky","at":1798202374.4713097}');
INSERT INTO handrail_events VALUES ('branches', 8, -5178931693039811262, '{"type":"turn_ended","branch":"b2","agent":"flaky","seconds":0.000037,"next":{"type":"finish","status":"completed"},"output":"flaky","at":1798202374.5222485}');
INSERT INTO handrail_events VALUES ('refused', 5, -7088625077228943105, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000138,"next":{"type":"propose","id":"refused.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"refused"},"key":"e18a25d8-027b-4dc8-876c-75aae7d790ee"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"refused"},"key":"5a2beac9-ea99-4329-9f33-f46d9064c9cb"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"refused"},"key":"775c43ce-7b3d-4179-a13f-56f1a0edfe54"}],"expires_at":4951802374.274484,"digest":"5ece44ea3e0fec8d06abf9ba1a9a428a51bbb2178c6f77958417728d235de818"},"at":1798202374.2745154}');
INSERT INTO handrail_events VALUES ('refused', 9, 3707596001028704740, '{"type":"write_ended","write":"refused.p1.w1","state":"written","receipt":1,"at":1798202374.3039021}');
INSERT INTO handrail_events VALUES ('refused', 11, -9021527461342196509, '{"type":"write_ended","write":"refused.p1.w2","state":"failed","error":"422","at":1798202374.3240013}');
INSERT INTO handrail_events VALUES ('crashed', 1, -4727343597267379290, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"15fd7c37c6ca29f9915f80e1:1","data":"crashed","at":1798202374.3430984}');
INSERT INTO handrail_events VALUES ('crashed', 3, -6116785235604042901, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.351023}');
INSERT INTO handrail_events VALUES ('crashed', 5, 2935241955565740089, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000148,"next":{"type":"propose","id":"crashed.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"crashed"},"key":"db70ee5e-6730-41de-bb01-86759aa3504d"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"crashed"},"key":"ab5e97b9-9b57-4d25-ad22-7f597ce48845"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"crashed"},"key":"c6b5b950-c5e0-44a0-8a43-f267f0989b4d"}],"expires_at":4951802374.359273,"digest":"33f2205104a5708bb5fe35353d9dca3ef1dcfbdcebf10b660354fecfdd070d8a"},"at":1798202374.35931}');
INSERT INTO handrail_events VALUES ('crashed', 9, 6204351245731904958, '{"type":"write_ended","write":"crashed.p1.w1","state":"written","receipt":1,"at":1798202374.3807492}');
INSERT INTO handrail_events VALUES ('mid-turn', 1, -1503514409697481973, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"3573399d3afcba0b252684fc:1","data":"mid-turn","at":1798202374.4049103}');
INSERT INTO handrail_events VALUES ('mid-turn', 3, -949856552274867490, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.4069445}');
INSERT INTO handrail_events VALUES ('starved', 1, -73754345878275816, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"f1fcd4df0786341edba8e884:1","data":"starved","at":1798202374.41899}');
INSERT INTO handrail_events VALUES ('starved', 3, -6240531703189747752, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.4229586}');
INSERT INTO handrail_events VALUES ('question', 1, 760132936001049053, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"e768fbb42f909cddff2314e0:1","data":"question","at":1798202374.439051}');
INSERT INTO handrail_events VALUES ('question', 3, -1758272642328820752, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.4429548}');
INSERT INTO handrail_events VALUES ('branches', 1, 3825621913577637036, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"aba57fc036dfc5abbb911cca:1","data":"branches","at":1798202374.4550514}');
INSERT INTO handrail_events VALUES ('branches', 3, -3942956459276253969, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798202374.4589217}');
INSERT INTO handrail_events VALUES ('branches', 5, 7884624561757006561, '{"type":"team_entered","branch":"b1","agent":"buyer","at":1798202374.4668849}');
INSERT INTO handrail_events VALUES ('branches', 7, 2020125835521712925, '{"type":"turn_ended","branch":"b3","agent":"buyer","seconds":0.004195,"next":{"type":"propose","id":"branches.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"branches"},"key":"04de2f08-2687-4daa-9fad-b290f99c36e9"}],"expires_at":4951802374.479343,"digest":"4fbafe4308c5ea9513a0f1f50dc8443a3bd686ff291e7399cdbc862d30c19232"},"at":1798202374.47938}');
INSERT INTO handrail_format VALUES (1);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (1, 'finished', 'shop', 'finished', 'completed', false, NULL, 1798202373.9417336, 1798202374.1655047);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (2, 'waiting', 'shop', 'waiting', 'waiting', true, 4951802374.2035675, 1798202374.1753461, 1798202374.203614);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (3, 'edited', 'shop', 'edited', 'waiting', true, 4951802374.239474, 1798202374.214547, 1798202374.239519);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (4, 'refused', 'shop', 'refused', 'waiting', true, NULL, 1798202374.2550814, 1798202374.3240013);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (5, 'crashed', 'shop', 'crashed', 'in_progress', false, NULL, 1798202374.3370473, 1798202374.369673);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (6, 'mid-turn', 'shop', 'mid-turn', 'in_progress', false, NULL, 1798202374.4030178, 1798202374.4030178);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (7, 'starved', 'shop', 'starved', 'failed', false, NULL, 1798202374.415009, 1798202374.4237113);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (8, 'question', 'shop', 'question', 'waiting', true, NULL, 1798202374.4294546, 1798202374.4469793);
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (9, 'branches', 'shop', 'branches', 'waiting', true, 4951802374.479343, 1798202374.4503176, 1798202374.5222485);
SELECT pg_catalog.setval('handrail_runs_number_seq', 9, true);
ALTER TABLE ONLY handrail_events
    ADD CONSTRAINT handrail_events_pkey PRIMARY KEY (run_id, "position");
ALTER TABLE ONLY handrail_format
    ADD CONSTRAINT handrail_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY handrail_leases
    ADD CONSTRAINT handrail_leases_pkey PRIMARY KEY (name);
ALTER TABLE ONLY handrail_runs
    ADD CONSTRAINT handrail_runs_id_key UNIQUE (id);
ALTER TABLE ONLY handrail_runs
    ADD CONSTRAINT handrail_runs_pkey PRIMARY KEY (number);
CREATE INDEX handrail_runs_by_expiry ON handrail_runs USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX handrail_runs_by_status ON handrail_runs USING btree (status, number);
CREATE INDEX handrail_runs_needing_person ON handrail_runs USING btree (number) WHERE needs_person;
ALTER TABLE ONLY handrail_events
    ADD CONSTRAINT handrail_events_run_id_fkey FOREIGN KEY (run_id) REFERENCES handrail_runs(id) ON DELETE CASCADE;

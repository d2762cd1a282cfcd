-- pg_dump --inserts of what app.record() and ruled_app.record() leave, less the schema's name.
CREATE TABLE handrail_attachments (
    run_id text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL
);
CREATE TABLE handrail_events (
    run_id text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    token bigint NOT NULL,
    body text NOT NULL
);
CREATE TABLE handrail_format (
    version integer NOT NULL
);
CREATE TABLE handrail_inboxes (
    app text NOT NULL,
    url text NOT NULL
);
CREATE TABLE handrail_keyed_ids (
    id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE handrail_leases (
    name text NOT NULL COLLATE pg_catalog."C",
    token uuid NOT NULL,
    lapses_at timestamp with time zone NOT NULL
);
CREATE TABLE handrail_notice_cursors (
    run_id text NOT NULL COLLATE pg_catalog."C",
    target text NOT NULL COLLATE pg_catalog."C",
    "position" integer,
    due_at double precision,
    marks text NOT NULL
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
    updated_at double precision NOT NULL,
    started_by text,
    metadata text DEFAULT '{}'::text NOT NULL,
    undone boolean DEFAULT false NOT NULL,
    thread text COLLATE pg_catalog."C",
    terms text[] DEFAULT '{}'::text[] NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE handrail_runs ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME handrail_runs_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE handrail_shares (
    number bigint NOT NULL,
    counter text NOT NULL COLLATE pg_catalog."C",
    write_key text NOT NULL COLLATE pg_catalog."C",
    at double precision NOT NULL,
    amount numeric NOT NULL,
    total numeric NOT NULL,
    kept_until double precision NOT NULL,
    room numeric NOT NULL,
    CONSTRAINT handrail_shares_room_check CHECK ((room >= (0)::numeric))
);
ALTER TABLE handrail_shares ALTER COLUMN number ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME handrail_shares_number_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE handrail_thread_items (
    app text NOT NULL,
    thread text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    body text NOT NULL
);
CREATE TABLE handrail_thread_marks (
    app text NOT NULL,
    thread text NOT NULL COLLATE pg_catalog."C",
    "position" integer NOT NULL,
    body text NOT NULL
);
INSERT INTO handrail_events VALUES ('finished', 0, 40909671950128730, '{"type":"run_started","app":"shop","task":"finished","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229161.8838632}');
INSERT INTO handrail_events VALUES ('finished', 1, 7069634948890918648, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"f68488beddf5045d9cd10be4:1","data":"finished","at":1798229162.1411567}');
INSERT INTO handrail_events VALUES ('finished', 2, 5156318373400712260, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.1490757}');
INSERT INTO handrail_events VALUES ('finished', 3, 3296710065379544622, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.153409}');
INSERT INTO handrail_events VALUES ('finished', 4, -7051649720847047541, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.034805,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798229162.1759663}');
INSERT INTO handrail_events VALUES ('finished', 5, -8243369014527789291, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000231,"next":{"type":"propose","id":"finished.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"finished"},"key":"4110bb65-8ad9-42ed-b717-6135311bd63b"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"finished"},"key":"355ecebd-545e-4c5c-8b94-3c12bcf10b95"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"finished"},"key":"e2ac0849-cbdb-48b5-9de3-24aeabe9100b"}],"expires_at":4951829162.183785,"digest":"f3bf4dca07880a6849f93b30a177897cf23f5ccf93a58a5ee92685bb9676c7ca"},"at":1798229162.1838398}');
INSERT INTO handrail_events VALUES ('finished', 6, -2882548955665498626, '{"type":"approved","proposal":"finished.p1","digest":"f3bf4dca07880a6849f93b30a177897cf23f5ccf93a58a5ee92685bb9676c7ca","at":1798229162.2004626,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('finished', 7, 2125511621561918362, '{"type":"claimed","at":1798229162.2129269}');
INSERT INTO handrail_events VALUES ('finished', 8, 362822483255588821, '{"type":"write_started","write":"finished.p1.w1","uptime":["8b4d36a2-effffffa",5434.304],"at":1798229162.2249045}');
INSERT INTO handrail_events VALUES ('finished', 9, -5257767697131194972, '{"type":"write_ended","write":"finished.p1.w1","state":"written","receipt":1,"at":1798229162.2289}');
INSERT INTO handrail_events VALUES ('finished', 10, 755191782274672759, '{"type":"write_started","write":"finished.p1.w2","uptime":["8b4d36a2-effffffa",5434.318],"at":1798229162.2384722}');
INSERT INTO handrail_events VALUES ('finished', 11, 4607564862030309695, '{"type":"write_ended","write":"finished.p1.w2","state":"written","receipt":2,"at":1798229162.245938}');
INSERT INTO handrail_events VALUES ('finished', 12, 3580725897854324874, '{"type":"write_started","write":"finished.p1.w3","uptime":["8b4d36a2-effffffa",5434.331],"at":1798229162.252152}');
INSERT INTO handrail_events VALUES ('finished', 13, -4685320898113569719, '{"type":"write_ended","write":"finished.p1.w3","state":"written","receipt":3,"at":1798229162.2609353}');
INSERT INTO handrail_events VALUES ('waiting', 0, 954923832407027689, '{"type":"run_started","app":"shop","task":"waiting","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.280812}');
INSERT INTO handrail_events VALUES ('waiting', 1, -5508833257170620248, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"b743c28e4ffd4d1421fcf896:1","data":"waiting","at":1798229162.2970462}');
INSERT INTO handrail_events VALUES ('waiting', 2, 5477871237423640800, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.3038228}');
INSERT INTO handrail_events VALUES ('waiting', 3, -2363803255838447478, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.3130887}');
INSERT INTO handrail_events VALUES ('waiting', 4, -5133918440167062649, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.019902,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798229162.3169498}');
INSERT INTO handrail_events VALUES ('waiting', 5, 5607365070400406472, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000182,"next":{"type":"propose","id":"waiting.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"waiting"},"key":"36d3dcad-7f7a-46ce-ba47-4ab3824144ca"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"waiting"},"key":"57c3baac-95cd-4487-a4a1-2a641243e541"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"waiting"},"key":"2ec1b14d-f853-41fa-87e6-445df55da336"}],"expires_at":4951829162.320027,"digest":"cb895347a2600ae4364aa59a0690ae9d017109fb506ebac67fa0204372806971"},"at":1798229162.3200731}');
INSERT INTO handrail_events VALUES ('edited', 0, 5034843307792074746, '{"type":"run_started","app":"shop","task":"edited","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.3328347}');
INSERT INTO handrail_events VALUES ('edited', 1, 2820500574839507326, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"ed2a74966c88ffa1eada3396:1","data":"edited","at":1798229162.3456821}');
INSERT INTO handrail_events VALUES ('edited', 2, 3785540829425977323, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.3490107}');
INSERT INTO handrail_events VALUES ('edited', 3, -823780025667006245, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.352915}');
INSERT INTO handrail_events VALUES ('edited', 4, -2049245237932385290, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.009001,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798229162.354666}');
INSERT INTO handrail_events VALUES ('edited', 5, 5828075540640982553, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000233,"next":{"type":"propose","id":"edited.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"edited"},"key":"a815355b-9acb-4461-81bb-dc77b61891cd"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"edited"},"key":"f178cc5c-bec2-4e70-968e-ee37475fbdbe"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"edited"},"key":"ee52ec84-f8da-4788-a7c4-753b35a6df29"}],"expires_at":4951829162.357414,"digest":"a597c4a8a83f7a62145ffa2d61da76db0a30455825206f1a3b0810247c3bd73e"},"at":1798229162.3574827}');
INSERT INTO handrail_events VALUES ('edited', 6, -8334949985413277671, '{"type":"edited","proposal":"edited.p1","replacement":{"type":"propose","id":"edited.p2","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"edited"},"key":"ea959587-c04b-4185-987e-f0307a14fe44"},{"tool":"put","destination":"the shop","arguments":{"n":20,"task":"edited"},"key":"a40fe294-4865-458c-be84-9d4288279bcf"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"edited"},"key":"9b0f87f3-74b0-41aa-94db-dead21414dbd"}],"expires_at":4951829162.357414,"digest":"a73a44bd87425c4877242bf07ed17ecb04b2a834047fb7515c9bc1689c207b33"},"at":1798229162.3734462,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('refused', 0, 7106108669960870045, '{"type":"run_started","app":"shop","task":"refused","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.378529}');
INSERT INTO handrail_events VALUES ('refused', 1, -6207005043338790863, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"71230b50d650241fc0b8082b:1","data":"refused","at":1798229162.3890667}');
INSERT INTO handrail_events VALUES ('refused', 2, -8894502970019775925, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.394873}');
INSERT INTO handrail_events VALUES ('refused', 4, 101286033306647526, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.01235,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798229162.4014068}');
INSERT INTO handrail_events VALUES ('refused', 6, -3032659257222796457, '{"type":"approved","proposal":"refused.p1","digest":"6de41baf443f9678977dcb4212c8055f03b146a5c37b83dcb0590c2b11614f5f","at":1798229162.428434,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('refused', 7, -588373753126358318, '{"type":"claimed","at":1798229162.4335806}');
INSERT INTO handrail_events VALUES ('refused', 8, -8317615995523418782, '{"type":"write_started","write":"refused.p1.w1","uptime":["8b4d36a2-effffffa",5434.526],"at":1798229162.4463792}');
INSERT INTO handrail_events VALUES ('refused', 10, -9114286805092754564, '{"type":"write_started","write":"refused.p1.w2","uptime":["8b4d36a2-effffffa",5434.54],"at":1798229162.4608686}');
INSERT INTO handrail_events VALUES ('crashed', 0, 8822786870105107528, '{"type":"run_started","app":"shop","task":"crashed","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.4786007}');
INSERT INTO handrail_events VALUES ('crashed', 2, -7491125636474299579, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.490819}');
INSERT INTO handrail_events VALUES ('crashed', 4, -2830264231487844993, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.008316,"next":{"type":"hand_off","to":"buyer","reason":"buy","updates":{"count":3}},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798229162.4972935}');
INSERT INTO handrail_events VALUES ('crashed', 6, 6542250194051709510, '{"type":"approved","proposal":"crashed.p1","digest":"f5d77d7f972b13ab0951e9b655fb4a112829e0f54a396c4a65849eec85724448","at":1798229162.5150084,"by":"ops","via":"library"}');
INSERT INTO handrail_events VALUES ('crashed', 7, -3892609587674357594, '{"type":"claimed","at":1798229162.525033}');
INSERT INTO handrail_events VALUES ('crashed', 8, -727043896409482387, '{"type":"write_started","write":"crashed.p1.w1","uptime":["8b4d36a2-effffffa",5434.607],"at":1798229162.527516}');
INSERT INTO handrail_events VALUES ('crashed', 10, 7015921395964504758, '{"type":"write_started","write":"crashed.p1.w2","uptime":["8b4d36a2-effffffa",5434.618],"at":1798229162.5384538}');
INSERT INTO handrail_events VALUES ('mid-turn', 0, -3970222664274449533, '{"type":"run_started","app":"shop","task":"mid-turn","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.5481114}');
INSERT INTO handrail_events VALUES ('mid-turn', 2, 4018137576218287320, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.5572937}');
INSERT INTO handrail_events VALUES ('starved', 0, 4990709288585940454, '{"type":"run_started","app":"shop","task":"starved","agent":"lead","budget":{"model_calls":1,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.5770261}');
INSERT INTO handrail_events VALUES ('starved', 2, -3078997779561858622, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.5890548}');
INSERT INTO handrail_events VALUES ('question', 1, 2647452812635713, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"e768fbb42f909cddff2314e0:1","data":"question","at":1798229162.6092358}');
INSERT INTO handrail_events VALUES ('question', 3, -1722690963213708320, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.615101}');
INSERT INTO handrail_events VALUES ('branches', 1, -7428171558781556063, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"aba57fc036dfc5abbb911cca:1","data":"branches","at":1798229162.6335404}');
INSERT INTO handrail_events VALUES ('branches', 3, -5804744074116790473, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.638872}');
INSERT INTO handrail_events VALUES ('branches', 5, -2653477952124347619, '{"type":"team_entered","branch":"b1","agent":"buyer","at":1798229162.6529856}');
INSERT INTO handrail_events VALUES ('branches', 7, 6103030542560259119, '{"type":"turn_ended","branch":"b3","agent":"buyer","seconds":0.015157,"next":{"type":"propose","id":"branches.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"branches"},"key":"241d781c-968e-4c6e-8bcf-e385ce2ccc07"}],"expires_at":4951829162.680691,"digest":"9679bd4a07226a5fb53b19721ef3b408297871621695030a99e6b779a49eab0d"},"at":1798229162.6807396}');
INSERT INTO handrail_events VALUES ('branches', 8, -7329419551419463, '{"type":"turn_ended","branch":"b2","agent":"flaky","seconds":0.000044,"next":{"type":"finish","status":"completed"},"output":"flaky","at":1798229162.7296002}');
INSERT INTO handrail_events VALUES ('refused', 3, 7729005894097453892, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.3964705}');
INSERT INTO handrail_events VALUES ('refused', 5, -175978311697280641, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000188,"next":{"type":"propose","id":"refused.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"refused"},"key":"07defa7e-a18c-4a11-b872-b19bd7a49b10"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"refused"},"key":"ec345602-be41-49b8-b06d-8275df3e2a03"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"refused"},"key":"e1c292d9-bd9e-4c9e-a7cb-6ac6f448b744"}],"expires_at":4951829162.409777,"digest":"6de41baf443f9678977dcb4212c8055f03b146a5c37b83dcb0590c2b11614f5f"},"at":1798229162.4098244}');
INSERT INTO handrail_events VALUES ('refused', 9, 4305435218302819764, '{"type":"write_ended","write":"refused.p1.w1","state":"written","receipt":1,"at":1798229162.4488587}');
INSERT INTO handrail_events VALUES ('refused', 11, 6721248500232953894, '{"type":"write_ended","write":"refused.p1.w2","state":"failed","error":"422","at":1798229162.4679914}');
INSERT INTO handrail_events VALUES ('crashed', 1, -5276844438860676276, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"15fd7c37c6ca29f9915f80e1:1","data":"crashed","at":1798229162.4889913}');
INSERT INTO handrail_events VALUES ('crashed', 3, -9198434802502541325, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.4931827}');
INSERT INTO handrail_events VALUES ('crashed', 5, 7388250441145917876, '{"type":"turn_ended","branch":"main","agent":"buyer","seconds":0.000178,"next":{"type":"propose","id":"crashed.p1","writes":[{"tool":"put","destination":"the shop","arguments":{"n":1,"task":"crashed"},"key":"bd3bdcca-81cf-40f7-ac1c-aa75d7ef3898"},{"tool":"put","destination":"the shop","arguments":{"n":2,"task":"crashed"},"key":"5c28da55-4e2a-4321-b4f2-fde08369c9e1"},{"tool":"put","destination":"the shop","arguments":{"n":3,"task":"crashed"},"key":"a5b36e14-72ae-45b9-ada1-4811afaedce6"}],"expires_at":4951829162.501578,"digest":"f5d77d7f972b13ab0951e9b655fb4a112829e0f54a396c4a65849eec85724448"},"at":1798229162.501647}');
INSERT INTO handrail_events VALUES ('crashed', 9, 7390739295107548671, '{"type":"write_ended","write":"crashed.p1.w1","state":"written","receipt":1,"at":1798229162.5303166}');
INSERT INTO handrail_events VALUES ('mid-turn', 1, -5585420646885356891, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"3573399d3afcba0b252684fc:1","data":"mid-turn","at":1798229162.555128}');
INSERT INTO handrail_events VALUES ('mid-turn', 3, 5485042470103365537, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.559791}');
INSERT INTO handrail_events VALUES ('starved', 1, -8715917109316504520, '{"type":"noted","branch":"main","agent":"lead","name":"seen","key":"f1fcd4df0786341edba8e884:1","data":"starved","at":1798229162.5831103}');
INSERT INTO handrail_events VALUES ('starved', 3, -8869198401033638553, '{"type":"call_settled","call":0,"result":{"text":"reply"},"tokens":[15,2],"cost":0.000019,"at":1798229162.5899775}');
INSERT INTO handrail_events VALUES ('starved', 4, -3756491293148810267, '{"type":"halted","branch":"main","cause":"budget","error":"the limit of 1 model calls is reached (model_calls=1)","at":1798229162.5936801}');
INSERT INTO handrail_events VALUES ('question', 0, -357984336215749590, '{"type":"run_started","app":"shop","task":"question","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.6014934}');
INSERT INTO handrail_events VALUES ('question', 2, 8118019659723224862, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.6140816}');
INSERT INTO handrail_events VALUES ('question', 4, 9194157631768065791, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.007159,"next":{"type":"ask","question":"Größe?"},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798229162.6163976}');
INSERT INTO handrail_events VALUES ('branches', 0, 8694734611965779892, '{"type":"run_started","app":"shop","task":"branches","agent":"lead","budget":{"model_calls":9,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"at":1798229162.6251147}');
INSERT INTO handrail_events VALUES ('branches', 2, -8327194888123839391, '{"type":"call_reserved","call":0,"branch":"main","agent":"lead","kind":"model","name":"function","key":"571549d7abfd4f75b6068ee0:1","request":"first","tokens":1039,"cost":0.002063,"at":1798229162.6369252}');
INSERT INTO handrail_events VALUES ('branches', 4, -8647053545814913254, '{"type":"turn_ended","branch":"main","agent":"lead","seconds":0.011396,"next":{"type":"fan_out","requests":[{"type":"hand_off","to":"inner","reason":"one"},{"type":"hand_off","to":"flaky","reason":"two"}]},"changes":[["extend",["conversation_history"],[{"role":"assistant","content":"reply"}]]],"at":1798229162.6449344}');
INSERT INTO handrail_events VALUES ('branches', 6, -7165294925977671318, '{"type":"turn_failed","branch":"b2","agent":"flaky","seconds":0.015362,"error":"flaky failed and gave no reason.","next":{"type":"try_again","not_before":1798229162.7205544},"output":"flaky","at":1798229162.6705644}');
INSERT INTO handrail_events VALUES ('20331663278a19fed0b2', 0, 857087530324912968, '{"type":"run_started","app":"billing","task":"hello","agent":"billing","budget":{"model_calls":100,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"by":"c-9","metadata":{"customer":"c-9"},"ruled":[[]],"thread":{"id":"ticket","message_id":"m0"},"at":1798229162.8358662}');
INSERT INTO handrail_events VALUES ('20331663278a19fed0b2', 1, 7782118874276720637, '{"type":"joined","position":0,"shown":[],"at":1798229162.9118657}');
INSERT INTO handrail_events VALUES ('20331663278a19fed0b2', 2, -4409039797853971935, '{"type":"call_reserved","call":0,"branch":"main","agent":"billing","kind":"model","name":"function","key":"045df45c3ad0dcca3f113f38:1","request":"hello","tokens":1270,"cost":null,"prompt":{"parts":[{"item":{"role":"system","content":"Help.\n\nReply with one action as JSON: {\"action\": NAME, \"arguments\": {...}}. The actions are:\n- refund(cents: integer): \n- final_answer(answer: string): End with your answer, when nothing is left to do."}},{"item":{"role":"user","content":"hello"}}],"offered":[{"anyOf":[{"type":"object","properties":{"action":{"const":"refund"},"arguments":{"additionalProperties":false,"properties":{"cents":{"title":"Cents","type":"integer"}},"required":["cents"],"title":"refund","type":"object"}},"required":["action","arguments"]},{"type":"object","properties":{"action":{"const":"final_answer"},"arguments":{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"]}},"required":["action","arguments"]}]},null]},"at":1798229162.9288504}');
INSERT INTO handrail_events VALUES ('20331663278a19fed0b2', 3, 735264877719479934, '{"type":"call_settled","call":0,"result":{"text":"Noted."},"tokens":[246,2],"cost":null,"at":1798229162.936433}');
INSERT INTO handrail_events VALUES ('20331663278a19fed0b2', 4, -243402295694838192, '{"type":"turn_ended","branch":"main","agent":"billing","seconds":0.018859,"next":{"type":"finish","status":"completed"},"output":"Noted.","changes":[["extend",["conversation_history"],[{"role":"user","content":"hello"},{"role":"assistant","content":"Noted.","name":"billing"}]]],"at":1798229162.9432626}');
INSERT INTO handrail_events VALUES ('20331663278a19fed0b2', 5, -260219749680604017, '{"type":"left","at":1798229162.949155}');
INSERT INTO handrail_events VALUES ('2dc59c1a10ce942e5514', 0, -3998208563813861493, '{"type":"run_started","app":"billing","task":"500","agent":"billing","budget":{"model_calls":100,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"by":"c-9","metadata":{"customer":"c-9"},"ruled":[[]],"thread":{"id":"ticket","message_id":"m1"},"at":1798229162.9773333}');
INSERT INTO handrail_events VALUES ('2dc59c1a10ce942e5514', 1, 8905547447854749577, '{"type":"joined","position":2,"shown":[[0,2]],"agent":"billing","last_agent":"billing","spent":{"model_calls":1,"turns":1,"tokens":248,"seconds":0.03139686584472656},"at":1798229163.033836}');
INSERT INTO handrail_events VALUES ('2dc59c1a10ce942e5514', 2, 2866210244739841542, '{"type":"call_reserved","call":0,"branch":"main","agent":"billing","kind":"model","name":"function","key":"4afce13cba41781fe57ad8cf:1","request":"500","tokens":1300,"cost":null,"prompt":{"parts":[{"item":{"role":"system","content":"Help.\n\nReply with one action as JSON: {\"action\": NAME, \"arguments\": {...}}. The actions are:\n- refund(cents: integer): \n- final_answer(answer: string): End with your answer, when nothing is left to do."}},[0,2],{"item":{"role":"user","content":"500"}}],"offered":[{"anyOf":[{"type":"object","properties":{"action":{"const":"refund"},"arguments":{"additionalProperties":false,"properties":{"cents":{"title":"Cents","type":"integer"}},"required":["cents"],"title":"refund","type":"object"}},"required":["action","arguments"]},{"type":"object","properties":{"action":{"const":"final_answer"},"arguments":{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"]}},"required":["action","arguments"]}]},null]},"at":1798229163.0414941}');
INSERT INTO handrail_events VALUES ('2dc59c1a10ce942e5514', 5, 7973673219109950962, '{"type":"left","at":1798229163.0622256}');
INSERT INTO handrail_events VALUES ('ac9ed246f850fb0436eb', 0, -2569025233867789364, '{"type":"run_started","app":"billing","task":"any news?","agent":"billing","budget":{"model_calls":100,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"by":"c-9","metadata":{"customer":"c-9"},"ruled":[[]],"thread":{"id":"ticket","message_id":"m2"},"at":1798229163.0824234}');
INSERT INTO handrail_events VALUES ('ac9ed246f850fb0436eb', 2, 1282292157754068635, '{"type":"call_reserved","call":0,"branch":"main","agent":"billing","kind":"model","name":"function","key":"e673320d25f2adb5caebd42c:1","request":"any news?","tokens":1505,"cost":null,"prompt":{"parts":[{"item":{"role":"system","content":"Help.\n\nReply with one action as JSON: {\"action\": NAME, \"arguments\": {...}}. The actions are:\n- refund(cents: integer): \n- withdraw_proposal(proposal: \"2dc59c1a10ce942e5514.p1\"): Take back a proposal that is waiting, if the customer no longer wants it or wants it changed.\n- final_answer(answer: string): End with your answer, when nothing is left to do."}},{"item":{"role":"user","content":"These proposals are waiting, and are not done yet. Do not propose them again:\n- 2dc59c1a10ce942e5514.p1 (waiting for approval): refund with {\"cents\":500}"}},[0,3],{"item":{"role":"user","content":"any news?"}}],"offered":[{"anyOf":[{"type":"object","properties":{"action":{"const":"refund"},"arguments":{"additionalProperties":false,"properties":{"cents":{"title":"Cents","type":"integer"}},"required":["cents"],"title":"refund","type":"object"}},"required":["action","arguments"]},{"type":"object","properties":{"action":{"const":"withdraw_proposal"},"arguments":{"type":"object","properties":{"proposal":{"type":"string","enum":["2dc59c1a10ce942e5514.p1"]}},"required":["proposal"]}},"required":["action","arguments"]},{"type":"object","properties":{"action":{"const":"final_answer"},"arguments":{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"]}},"required":["action","arguments"]}]},null]},"at":1798229163.1344674}');
INSERT INTO handrail_events VALUES ('ac9ed246f850fb0436eb', 4, -1274466026899210655, '{"type":"turn_ended","branch":"main","agent":"billing","seconds":0.023583,"next":{"type":"finish","status":"completed"},"output":"Noted.","changes":[["extend",["conversation_history"],[{"role":"user","content":"any news?"},{"role":"assistant","content":"Noted.","name":"billing"}]]],"at":1798229163.1576436}');
INSERT INTO handrail_events VALUES ('half-approved', 0, -5070024334732300736, '{"type":"run_started","app":"billing","task":"5000","agent":"billing","budget":{"model_calls":100,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"by":"c-9","metadata":{"customer":"c-9"},"ruled":[[]],"at":1798229163.2076998}');
INSERT INTO handrail_events VALUES ('half-approved', 2, -1010774891920208091, '{"type":"call_settled","call":0,"result":{"text":"{\"action\":\"refund\",\"arguments\":{\"cents\":5000}}"},"tokens":[246,16],"cost":null,"at":1798229163.2328663}');
INSERT INTO handrail_events VALUES ('half-approved', 4, -5953049386190383203, '{"type":"approved","proposal":"half-approved.p1","digest":"172fa13c3c1392cfe73bef7173e24e050ee794ada22e74408ac30f75efd78afe","partial":true,"at":1798229163.2896516,"by":"first","via":"library","groups":["finance"]}');
INSERT INTO handrail_events VALUES ('ceb9431f7c9b637ab276', 0, 2074203964281492733, '{"type":"run_started","app":"gate","task":"refund(cents=100)","agent":"gate","budget":{"model_calls":100,"tool_calls":200,"turns":200,"tokens":null,"cost":null,"seconds":null},"changes":[["set",["metadata","call"],{"tool":"refund","arguments":{"cents":100},"reason":"","repeats":null,"origin":{}}]],"by":"c-9","metadata":{"customer":"c-9"},"keyed":true,"ruled":[[]],"at":1798229163.2951827}');
INSERT INTO handrail_events VALUES ('ceb9431f7c9b637ab276', 4, -2603708289088557838, '{"type":"write_ended","write":"ceb9431f7c9b637ab276.p1.w1","state":"written","receipt":"refunded","at":1798229163.361416}');
INSERT INTO handrail_events VALUES ('2dc59c1a10ce942e5514', 3, -6275110211176903747, '{"type":"call_settled","call":0,"result":{"text":"{\"action\":\"refund\",\"arguments\":{\"cents\":500}}"},"tokens":[276,15],"cost":null,"at":1798229163.0457487}');
INSERT INTO handrail_events VALUES ('2dc59c1a10ce942e5514', 4, -8460578555602941660, '{"type":"turn_ended","branch":"main","agent":"billing","seconds":0.014774,"next":{"type":"propose","id":"2dc59c1a10ce942e5514.p1","writes":[{"tool":"refund","destination":"refund","arguments":{"cents":500,"customer":"c-9"},"key":"710588db-de63-4176-9e7b-e531e352bc06","preview":"Refunds 500 cents","from_run":["customer"]}],"expires_at":4951829163.056135,"digest":"4eb969ac4e99d979091b028c9b019185b47e3804dda96a91a0fa845670b39008","then":"billing"},"changes":[["extend",["conversation_history"],[{"role":"user","content":"500"},{"role":"assistant","content":"","name":"billing","tool_calls":[{"id":"call_9b846a71d8b1","name":"refund","arguments":{"cents":500}}]}]]],"at":1798229163.056157}');
INSERT INTO handrail_events VALUES ('ac9ed246f850fb0436eb', 1, -3503460372101423440, '{"type":"joined","position":4,"shown":[[0,4]],"agent":"billing","last_agent":"billing","spent":{"model_calls":2,"turns":2,"tokens":539,"seconds":0.05371809005737305},"waiting":[{"id":"2dc59c1a10ce942e5514.p1","writes":"refund with {\"cents\":500}"}],"at":1798229163.1297038}');
INSERT INTO handrail_events VALUES ('ac9ed246f850fb0436eb', 3, -4949332275799212326, '{"type":"call_settled","call":0,"result":{"text":"Noted."},"tokens":[481,2],"cost":null,"at":1798229163.1551297}');
INSERT INTO handrail_events VALUES ('ac9ed246f850fb0436eb', 5, 412999039674171991, '{"type":"left","at":1798229163.1784701}');
INSERT INTO handrail_events VALUES ('half-approved', 1, -7070401977920490411, '{"type":"call_reserved","call":0,"branch":"main","agent":"billing","kind":"model","name":"function","key":"06111f400128fb4acbea0438:1","request":"5000","tokens":1270,"cost":null,"prompt":{"parts":[{"item":{"role":"system","content":"Help.\n\nReply with one action as JSON: {\"action\": NAME, \"arguments\": {...}}. The actions are:\n- refund(cents: integer): \n- final_answer(answer: string): End with your answer, when nothing is left to do."}},{"item":{"role":"user","content":"5000"}}],"offered":[{"anyOf":[{"type":"object","properties":{"action":{"const":"refund"},"arguments":{"additionalProperties":false,"properties":{"cents":{"title":"Cents","type":"integer"}},"required":["cents"],"title":"refund","type":"object"}},"required":["action","arguments"]},{"type":"object","properties":{"action":{"const":"final_answer"},"arguments":{"type":"object","properties":{"answer":{"type":"string"}},"required":["answer"]}},"required":["action","arguments"]}]},null]},"at":1798229163.2310336}');
INSERT INTO handrail_events VALUES ('half-approved', 3, 1053575967522869355, '{"type":"turn_ended","branch":"main","agent":"billing","seconds":0.013013,"next":{"type":"propose","id":"half-approved.p1","writes":[{"tool":"refund","destination":"refund","arguments":{"cents":5000,"customer":"c-9"},"key":"defd0448-ff04-4521-96d9-fa3c3412b943","preview":"Refunds 5000 cents","from_run":["customer"]}],"expires_at":4951829163.243902,"digest":"172fa13c3c1392cfe73bef7173e24e050ee794ada22e74408ac30f75efd78afe","then":"billing","requirements":[{"rule":"require refund","approvals":2,"among":["finance"],"self_approval":false,"reason":""}]},"changes":[["extend",["conversation_history"],[{"role":"user","content":"5000"},{"role":"assistant","content":"","name":"billing","tool_calls":[{"id":"call_858760aa69e4","name":"refund","arguments":{"cents":5000}}]}]]],"at":1798229163.24393}');
INSERT INTO handrail_events VALUES ('ceb9431f7c9b637ab276', 1, 7174451049598872094, '{"type":"turn_ended","branch":"main","agent":"gate","seconds":0.000386,"next":{"type":"propose","id":"ceb9431f7c9b637ab276.p1","writes":[{"tool":"refund","destination":"refund","arguments":{"cents":100,"customer":"c-9"},"key":"654a3458-4e49-4b10-8dd2-c1f19791d466","preview":"Refunds 100 cents","from_run":["customer"]}],"expires_at":4951829163.321845,"digest":"ba82061fca870ba6646748f5a8bfa467983aadb7b699dcba38b71c8108dd78cb","by_rule":true},"at":1798229163.3218672}');
INSERT INTO handrail_events VALUES ('ceb9431f7c9b637ab276', 2, -2808068407313562930, '{"type":"approved","proposal":"ceb9431f7c9b637ab276.p1","digest":"ba82061fca870ba6646748f5a8bfa467983aadb7b699dcba38b71c8108dd78cb","rules":["allow refund"],"shares":[{"limit":"cents of refund per customer","counter":"94afed76b39740b91c519eb31104f384","write_key":"654a3458-4e49-4b10-8dd2-c1f19791d466","amount":"100","bounds":[{"amount":"150","seconds":3153600000.0}]}],"at":1798229163.335187,"by":"rule: allow refund","via":"rule"}');
INSERT INTO handrail_events VALUES ('ceb9431f7c9b637ab276', 3, 6494971474923604459, '{"type":"write_started","write":"ceb9431f7c9b637ab276.p1.w1","uptime":["8b4d36a2-effffffa",5435.436],"at":1798229163.3563645}');
INSERT INTO handrail_format VALUES (1);
INSERT INTO handrail_format VALUES (2);
INSERT INTO handrail_keyed_ids VALUES ('ceb9431f7c9b637ab276');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (1, 'finished', 'shop', 'finished', 'completed', false, NULL, 1798229161.8838632, 1798229162.2609353, NULL, '{}', false, NULL, '{finished,put,1,2,3,:t707574}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (2, 'waiting', 'shop', 'waiting', 'waiting', true, 4951829162.320027, 1798229162.280812, 1798229162.3200731, NULL, '{}', false, NULL, '{waiting,put,1,2,3,:t707574}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (3, 'edited', 'shop', 'edited', 'waiting', true, 4951829162.357414, 1798229162.3328347, 1798229162.3574827, NULL, '{}', false, NULL, '{edited,put,1,2,3,:t707574,20}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (4, 'refused', 'shop', 'refused', 'waiting', true, NULL, 1798229162.378529, 1798229162.4679914, NULL, '{}', false, NULL, '{refused,put,1,2,3,:t707574}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (5, 'crashed', 'shop', 'crashed', 'in_progress', false, NULL, 1798229162.4786007, 1798229162.5150084, NULL, '{}', false, NULL, '{crashed,put,1,2,3,:t707574}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (6, 'mid-turn', 'shop', 'mid-turn', 'in_progress', false, NULL, 1798229162.5481114, 1798229162.5481114, NULL, '{}', false, NULL, '{mid,turn}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (7, 'starved', 'shop', 'starved', 'failed', false, NULL, 1798229162.5770261, 1798229162.5936801, NULL, '{}', false, NULL, '{starved}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (8, 'question', 'shop', 'question', 'waiting', true, NULL, 1798229162.6014934, 1798229162.6163976, NULL, '{}', false, NULL, '{question}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (9, 'branches', 'shop', 'branches', 'waiting', true, 4951829162.680691, 1798229162.6251147, 1798229162.7296002, NULL, '{}', false, NULL, '{branches,put,1,:t707574}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (10, '20331663278a19fed0b2', 'billing', 'hello', 'completed', false, NULL, 1798229162.8358662, 1798229162.9432626, 'c-9', '{"customer":"c-9"}', false, 'ticket', '{c,9,hello,:xb288692ded16774659519dd1faa27765,:xb3aa1d0856a85ff8941a9a68320f7e72}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (11, '2dc59c1a10ce942e5514', 'billing', '500', 'waiting', true, 4951829163.056135, 1798229162.9773333, 1798229163.056157, 'c-9', '{"customer":"c-9"}', false, 'ticket', '{c,9,500,:xb288692ded16774659519dd1faa27765,:x44f8f39c3fa66eea0e1a1bae6c664424,refund,:t726566756e64,:x4495d0a652d9e8ee5725ca7a03761d68}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (12, 'ac9ed246f850fb0436eb', 'billing', 'any news?', 'completed', false, NULL, 1798229163.0824234, 1798229163.1576436, 'c-9', '{"customer":"c-9"}', false, 'ticket', '{c,9,any,news,:xb288692ded16774659519dd1faa27765,:xf3ea057b7cb73f421bffb321b85832ba}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (13, 'half-approved', 'billing', '5000', 'waiting', true, 4951829163.243902, 1798229163.2076998, 1798229163.24393, 'c-9', '{"customer":"c-9"}', false, NULL, '{c,9,5000,:xb288692ded16774659519dd1faa27765,refund,:t726566756e64}');
INSERT INTO handrail_runs OVERRIDING SYSTEM VALUE VALUES (14, 'ceb9431f7c9b637ab276', 'gate', 'refund(cents=100)', 'completed', false, NULL, 1798229163.2951827, 1798229163.361416, 'c-9', '{"customer":"c-9"}', false, NULL, '{c,9,refund,cents,100,:xb288692ded16774659519dd1faa27765,:t726566756e64}');
INSERT INTO handrail_shares OVERRIDING SYSTEM VALUE VALUES (1, '94afed76b39740b91c519eb31104f384', '654a3458-4e49-4b10-8dd2-c1f19791d466', 1798229163.337385, 100, 100, 4951829163.337431, 50);
INSERT INTO handrail_thread_items VALUES ('billing', 'ticket', 0, '{"role":"user","content":"hello"}');
INSERT INTO handrail_thread_items VALUES ('billing', 'ticket', 1, '{"role":"assistant","content":"Noted.","name":"billing"}');
INSERT INTO handrail_thread_items VALUES ('billing', 'ticket', 2, '{"role":"user","content":"500"}');
INSERT INTO handrail_thread_items VALUES ('billing', 'ticket', 3, '{"role":"assistant","content":"","name":"billing","tool_calls":[{"id":"call_9b846a71d8b1","name":"refund","arguments":{"cents":500}}]}');
INSERT INTO handrail_thread_items VALUES ('billing', 'ticket', 4, '{"role":"user","content":"any news?"}');
INSERT INTO handrail_thread_items VALUES ('billing', 'ticket', 5, '{"role":"assistant","content":"Noted.","name":"billing"}');
INSERT INTO handrail_thread_marks VALUES ('billing', 'ticket', 0, '{"owner":"5376f37a39412897ec81827a","floor":"20331663278a19fed0b2"}');
INSERT INTO handrail_thread_marks VALUES ('billing', 'ticket', 1, '{"owner":"5376f37a39412897ec81827a","items":2,"shown":[[0,2]],"agent":"billing","spent":{"model_calls":1,"turns":1,"tokens":248,"seconds":0.03139686584472656},"visit":["20331663278a19fed0b2",0],"said":[0,1]}');
INSERT INTO handrail_thread_marks VALUES ('billing', 'ticket', 2, '{"owner":"5376f37a39412897ec81827a","floor":"2dc59c1a10ce942e5514","items":2,"shown":[[0,2]],"agent":"billing","spent":{"model_calls":1,"turns":1,"tokens":248,"seconds":0.03139686584472656},"visit":["20331663278a19fed0b2",0]}');
INSERT INTO handrail_thread_marks VALUES ('billing', 'ticket', 3, '{"owner":"5376f37a39412897ec81827a","items":4,"shown":[[0,4]],"agent":"billing","spent":{"model_calls":2,"turns":2,"tokens":539,"seconds":0.05371809005737305},"visit":["2dc59c1a10ce942e5514",0],"said":[2]}');
INSERT INTO handrail_thread_marks VALUES ('billing', 'ticket', 4, '{"owner":"5376f37a39412897ec81827a","floor":"ac9ed246f850fb0436eb","items":4,"shown":[[0,4]],"agent":"billing","spent":{"model_calls":2,"turns":2,"tokens":539,"seconds":0.05371809005737305},"visit":["2dc59c1a10ce942e5514",0]}');
INSERT INTO handrail_thread_marks VALUES ('billing', 'ticket', 5, '{"owner":"5376f37a39412897ec81827a","items":6,"shown":[[0,6]],"agent":"billing","spent":{"model_calls":3,"turns":3,"tokens":1022,"seconds":0.08165788650512695},"visit":["ac9ed246f850fb0436eb",0],"said":[4,5]}');
SELECT pg_catalog.setval('handrail_runs_number_seq', 14, true);
SELECT pg_catalog.setval('handrail_shares_number_seq', 1, true);
ALTER TABLE ONLY handrail_attachments
    ADD CONSTRAINT handrail_attachments_pkey PRIMARY KEY (run_id, digest);
ALTER TABLE ONLY handrail_events
    ADD CONSTRAINT handrail_events_pkey PRIMARY KEY (run_id, "position");
ALTER TABLE ONLY handrail_format
    ADD CONSTRAINT handrail_format_pkey PRIMARY KEY (version);
ALTER TABLE ONLY handrail_inboxes
    ADD CONSTRAINT handrail_inboxes_pkey PRIMARY KEY (app);
ALTER TABLE ONLY handrail_keyed_ids
    ADD CONSTRAINT handrail_keyed_ids_pkey PRIMARY KEY (id);
ALTER TABLE ONLY handrail_leases
    ADD CONSTRAINT handrail_leases_pkey PRIMARY KEY (name);
ALTER TABLE ONLY handrail_notice_cursors
    ADD CONSTRAINT handrail_notice_cursors_pkey PRIMARY KEY (run_id, target);
ALTER TABLE ONLY handrail_runs
    ADD CONSTRAINT handrail_runs_id_key UNIQUE (id);
ALTER TABLE ONLY handrail_runs
    ADD CONSTRAINT handrail_runs_pkey PRIMARY KEY (number);
ALTER TABLE ONLY handrail_shares
    ADD CONSTRAINT handrail_shares_pkey PRIMARY KEY (write_key, counter);
ALTER TABLE ONLY handrail_thread_items
    ADD CONSTRAINT handrail_thread_items_pkey PRIMARY KEY (app, thread, number);
ALTER TABLE ONLY handrail_thread_marks
    ADD CONSTRAINT handrail_thread_marks_pkey PRIMARY KEY (app, thread, "position");
CREATE INDEX handrail_runs_by_expiry ON handrail_runs USING btree (expires_at) WHERE (expires_at IS NOT NULL);
CREATE INDEX handrail_runs_by_status ON handrail_runs USING btree (status, number);
CREATE INDEX handrail_runs_by_term ON handrail_runs USING gin (terms);
CREATE INDEX handrail_runs_by_thread ON handrail_runs USING btree (thread, number) WHERE (thread IS NOT NULL);
CREATE INDEX handrail_runs_needing_person ON handrail_runs USING btree (number) WHERE needs_person;
CREATE INDEX handrail_runs_unfinished_by_thread ON handrail_runs USING btree (thread, app, number) WHERE ((needs_person OR (status = 'in_progress'::text)) AND (thread IS NOT NULL));
CREATE INDEX handrail_shares_by_age ON handrail_shares USING btree (kept_until);
CREATE INDEX handrail_shares_in_order ON handrail_shares USING btree (counter, at, number);
ALTER TABLE ONLY handrail_attachments
    ADD CONSTRAINT handrail_attachments_run_id_fkey FOREIGN KEY (run_id) REFERENCES handrail_runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY handrail_events
    ADD CONSTRAINT handrail_events_run_id_fkey FOREIGN KEY (run_id) REFERENCES handrail_runs(id) ON DELETE CASCADE;
ALTER TABLE ONLY handrail_notice_cursors
    ADD CONSTRAINT handrail_notice_cursors_run_id_fkey FOREIGN KEY (run_id) REFERENCES handrail_runs(id) ON DELETE CASCADE;

BEGIN TRANSACTION;
CREATE TABLE alerts (
        id INTEGER PRIMARY KEY, watchlist INTEGER NOT NULL, news INTEGER NOT NULL, alert TEXT NOT NULL
    );
INSERT INTO "alerts" VALUES(1,346797614,1,'{"time_ms":1704074400000,"kind":"break","asset":"ETH","reason":"ETH stopped following BTC","severity":2,"since_ms":1704070800000,"incident":"ETH@2024-01-01T02:00:00+00:00","related":["BTC"]}');
INSERT INTO "alerts" VALUES(2,346797614,0,'{"time_ms":1704067200000,"kind":"market","asset":null,"reason":"The whole market fell","severity":0,"since_ms":null,"incident":null,"related":[]}');
CREATE TABLE candles (       -- with later corrections
        watchlist INTEGER NOT NULL, time_ms INTEGER NOT NULL, row BLOB NOT NULL,
        PRIMARY KEY (watchlist, time_ms)
    );
INSERT INTO "candles" VALUES(346797614,1704067200000,X'000000000082E4400000000000F8A140');
INSERT INTO "candles" VALUES(346797614,1704070800000,X'00000000808EE44000000000000CA240');
INSERT INTO "candles" VALUES(346797614,1704074400000,X'000000004088E440000000000002A240');
CREATE TABLE owed (          -- notifications yet to be delivered
        watchlist_name TEXT NOT NULL, delivery TEXT NOT NULL
    );
INSERT INTO "owed" VALUES('coins-25e726daa0','{"channel":"desktop","alert":{"time_ms":1704074400000,"kind":"break","asset":"ETH","reason":"ETH stopped following BTC","severity":2,"since_ms":1704070800000,"incident":"ETH@2024-01-01T02:00:00+00:00","related":["BTC"]}}');
CREATE TABLE scores (        -- with the closes as sealed
        watchlist INTEGER NOT NULL, time_ms INTEGER NOT NULL, row BLOB NOT NULL,
        PRIMARY KEY (watchlist, time_ms)
    );
INSERT INTO "scores" VALUES(346797614,1704067200000,X'00F451C28C0100000000000000000000000000000082E4400000000000F8A1400000C07F0000C07F0000C07F0000C07F02020000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F');
INSERT INTO "scores" VALUES(346797614,1704070800000,X'80E288C28C010000010000000000000000000000808EE44000000000000CA24046DA1B3B26298E3B0000C07F0000C07F01010000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F');
INSERT INTO "scores" VALUES(346797614,1704074400000,X'00D1BFC28C0100000200000000000000000000004088E440000000000000F87F8DC29BBA0000C07F0000C07F0000C07F01020000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F0000C07F');
CREATE TABLE scorings (watchlist INTEGER PRIMARY KEY, about TEXT NOT NULL, engine BLOB);
INSERT INTO "scorings" VALUES(346797614,'{"settings":{"reference_bars":720,"recent_bars":48,"penalty":0.2,"correlation":"normal-scores","alerts_per_day":null,"pinned_ms":null},"layout":[["times","<i8",[]],["number","<i8",[]],["closes","<f8",[2]],["returns","<f4",[2]],["predicted","<f4",[2]],["standing","|i1",[2]],["score","<f4",[2]],["terms","<f4",[3,2]],["usual_score","<f4",[2]],["evidence","<f4",[2]],["alarm","<f4",[2]],["market","<f4",[]]]}',NULL);
CREATE TABLE watchlists (
        id INTEGER PRIMARY KEY,
        name TEXT UNIQUE,       -- NULL once retired: then only its alerts are kept
        about TEXT NOT NULL,    -- JSON
        news_from_ms INTEGER,   -- alerts of bars from here to last_ms were news
        last_ms INTEGER,
        used_s INTEGER NOT NULL,
        watcher BLOB
    );
INSERT INTO "watchlists" VALUES(346797614,'coins-25e726daa0','{"assets":["BTC","ETH"],"interval_ms":3600000,"history":3}',1704070800001,1704074400000,1798883462,X'7B2277617463686573223A7B7D2C2276657273696F6E223A317D');
COMMIT;
PRAGMA user_version = 1;

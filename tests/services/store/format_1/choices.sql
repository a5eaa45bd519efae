BEGIN TRANSACTION;
CREATE TABLE choices (
        owner TEXT NOT NULL, kind TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
        PRIMARY KEY (owner, kind, name)
    );
INSERT INTO "choices" VALUES('binance-USDT-3ab190cc15','position','p1','{"id":"p1","a":"BTC","b":"ETH","opened_ms":1705143600000,"recorded_ms":1705143600000,"interval_ms":3600000,"reference":{"hedge_ratio":1.0725162879004135,"intercept":-0.40513309249528984,"spread_sd":0.029852800170364686,"relation":{"slope":0.9045450764359451,"noise":0.004320395878667442,"size_a":0.008104388729309873,"size_b":0.008079600248700193}},"opened_z":-0.9446764814514962,"levels":{"entry":2.0,"exit":0.5,"stop":4.0},"legs":[{"quantity":0.5,"price":42000.0},{"quantity":-9.0,"price":2300.0}],"version":1}');
INSERT INTO "choices" VALUES('binance-USDT-3ab190cc15','muted','BTC','');
INSERT INTO "choices" VALUES('binance-USDT-3ab190cc15','acknowledged','ETH@2024-01-01T02:00:00+00:00','');
COMMIT;
PRAGMA user_version = 1;

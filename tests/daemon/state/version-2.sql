-- A state file of format version 2. Every later release must open it, so never edit it.
PRAGMA application_id = 1380861783;
PRAGMA user_version = 2;
BEGIN TRANSACTION;
CREATE TABLE baselines (stream TEXT PRIMARY KEY, baseline TEXT NOT NULL);
CREATE TABLE boots (stream TEXT PRIMARY KEY, starts TEXT NOT NULL);
INSERT INTO "boots" VALUES('rng/1','[[true, "fba029ea83eda4f1bf118074162271249416c8f349c1c0d652df1c9c134c5a72694a047468f6e82960084ffcb91d10d663f7395a1df7e174daa66f2efe7dc528d61c68edcc6ce7ebf8b44f43064ba429f48c9f8dd82db9c6b85b114af3aea16c"]]');
CREATE TABLE fleet (
        stream TEXT PRIMARY KEY, source TEXT NOT NULL, channel TEXT NOT NULL, device TEXT,
        retired INTEGER NOT NULL, named INTEGER NOT NULL
    );
INSERT INTO "fleet" VALUES('rng/1','mqtt://broker/rng/#','rng/1',NULL,0,0);
INSERT INTO "fleet" VALUES('unit-7','/dev/ttyACM0','stick','unit-7',1,1);
CREATE TABLE incidents (
        id TEXT PRIMARY KEY, stream TEXT NOT NULL,
        kind TEXT NOT NULL, severity TEXT NOT NULL, predictor TEXT NOT NULL,
        at_bit INTEGER NOT NULL, onset_bit INTEGER NOT NULL, summary TEXT NOT NULL,
        onset REAL NOT NULL, opened REAL NOT NULL, cleared REAL, reopenings INTEGER NOT NULL,
        last_change TEXT NOT NULL, changed REAL NOT NULL
    , causes TEXT NOT NULL DEFAULT '[]');
INSERT INTO "incidents" VALUES('33333333333333333333333333333333','rng/1','quality','critical','repetition count',1560,1000,'stuck; also, a tone',1800000100.0,1800000101.0,NULL,0,'updated',1800000102.0,'[{"severity": "critical", "predictor": "repetition count", "at_bit": 1560, "onset_bit": 1000, "summary": "stuck", "size": 1.0, "end_bit": 9000, "period_bits": null}, {"severity": "warning", "predictor": "tone", "at_bit": 90000, "onset_bit": 20000, "summary": "a tone", "size": 0.01, "end_bit": null, "period_bits": 40.5}]');
CREATE TABLE outbox (number INTEGER PRIMARY KEY, receiver TEXT NOT NULL, body TEXT NOT NULL);
CREATE TABLE secrets (name TEXT PRIMARY KEY, value BLOB NOT NULL);
INSERT INTO "secrets" VALUES('fingerprint key',X'986B6619B1A6C15A5AFB5ED33D72D9AF133D3DD740EBC62AED622BB8A83E6031');
COMMIT;

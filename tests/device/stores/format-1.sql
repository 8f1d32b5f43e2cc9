-- Written by the release whose store format was 1, from simulated cards.
BEGIN TRANSACTION;
CREATE TABLE alerts (condition TEXT PRIMARY KEY, raised TEXT NOT NULL);
CREATE TABLE cards (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        opened TEXT NOT NULL,
        closed TEXT
    );
INSERT INTO "cards" VALUES(1,'ffa882886561','2026-06-01T10:00:00.000Z','2026-06-03T10:00:00.000Z');
INSERT INTO "cards" VALUES(2,'47c2edb3a02d','2026-06-03T10:00:00.000Z',NULL);
CREATE TABLE catches (
        id TEXT PRIMARY KEY,
        card_id TEXT NOT NULL REFERENCES cards (id),
        first_frame_id INTEGER NOT NULL REFERENCES frames (id),
        already_there INTEGER NOT NULL,
        on_card INTEGER NOT NULL,
        label TEXT,
        abstention TEXT,
        taxon TEXT,
        confidence REAL NOT NULL,
        energy REAL NOT NULL,
        xmin REAL NOT NULL,
        ymin REAL NOT NULL,
        xmax REAL NOT NULL,
        ymax REAL NOT NULL,
        CHECK ((label IS NULL) != (abstention IS NULL))
    );
INSERT INTO "catches" VALUES('ffa882886561-1','ffa882886561',1,1,1,'macrolophus',NULL,NULL,1.0,-10.264,657.0,82.0,721.0,142.0);
INSERT INTO "catches" VALUES('ffa882886561-2','ffa882886561',1,1,1,'whitefly',NULL,NULL,1.0,-10.902,257.0,199.0,279.0,219.0);
INSERT INTO "catches" VALUES('ffa882886561-3','ffa882886561',1,1,1,'whitefly',NULL,NULL,1.0,-7.937,512.0,403.0,536.0,418.0);
INSERT INTO "catches" VALUES('47c2edb3a02d-1','47c2edb3a02d',3,1,1,'whitefly',NULL,NULL,1.0,-13.533,476.0,72.0,498.0,95.0);
INSERT INTO "catches" VALUES('47c2edb3a02d-2','47c2edb3a02d',3,1,1,NULL,'unfamiliar',NULL,0.624,1.289,664.0,228.0,730.0,292.0);
INSERT INTO "catches" VALUES('47c2edb3a02d-3','47c2edb3a02d',3,1,1,'whitefly',NULL,NULL,1.0,-9.744,294.0,256.0,315.0,277.0);
INSERT INTO "catches" VALUES('47c2edb3a02d-4','47c2edb3a02d',3,1,1,NULL,'unfamiliar',NULL,0.992,-5.376,280.0,404.0,344.0,459.0);
INSERT INTO "catches" VALUES('47c2edb3a02d-5','47c2edb3a02d',3,1,1,'macrolophus',NULL,NULL,1.0,-15.911,152.0,485.0,218.0,540.0);
INSERT INTO "catches" VALUES('47c2edb3a02d-6','47c2edb3a02d',3,1,1,'whitefly',NULL,NULL,1.0,-7.757,448.0,503.0,466.0,527.0);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('store_id','714912b6-95bc-43b8-ae0b-277adb8ca0dc');
INSERT INTO "facts" VALUES('timezone','UTC');
CREATE TABLE files (version TEXT PRIMARY KEY, outcome TEXT NOT NULL);
INSERT INTO "files" VALUES('/photos/2026-06-01T100000Z.jpg:87608:1798886362245532360','ok');
INSERT INTO "files" VALUES('/photos/2026-06-02T030000Z.jpg:12238:1798886362253532359','dark');
INSERT INTO "files" VALUES('/photos/2026-06-03T100000Z.jpg:89655:1798886362269532359','ok');
CREATE TABLE frames (
        id INTEGER PRIMARY KEY,
        card_id TEXT REFERENCES cards (id),
        model_id TEXT NOT NULL REFERENCES models (id),
        name TEXT NOT NULL,
        digest TEXT NOT NULL,
        time TEXT NOT NULL,
        clock_trusted INTEGER NOT NULL,
        quality TEXT NOT NULL,
        width INTEGER NOT NULL,
        height INTEGER NOT NULL
    );
INSERT INTO "frames" VALUES(1,'ffa882886561','starter-cf1db6a9','2026-06-01T100000Z.jpg','6a7fc7ec91121545a0a1ee3440d3a6eee682570b0bbd39c55811031ede645a90','2026-06-01T10:00:00.000Z',1,'ok',896,608);
INSERT INTO "frames" VALUES(2,'ffa882886561','starter-cf1db6a9','2026-06-02T030000Z.jpg','104ef6d79606b756a1b4091bf9c01ddc34ee8f9a094018f52496435ce9635b54','2026-06-02T03:00:00.000Z',1,'dark',896,608);
INSERT INTO "frames" VALUES(3,'47c2edb3a02d','starter-cf1db6a9','2026-06-03T100000Z.jpg','ee2d03a5fd4e9ad80b18c7575fe8bd980307c45ca58dbc3726186da901b5e0b4','2026-06-03T10:00:00.000Z',1,'ok',896,608);
CREATE TABLE models (id TEXT PRIMARY KEY, labels TEXT NOT NULL);
INSERT INTO "models" VALUES('starter-cf1db6a9','["whitefly", "macrolophus", "nesidiocoris"]');
CREATE TABLE outbox (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        topic TEXT NOT NULL,
        payload TEXT NOT NULL,
        retain INTEGER NOT NULL,
        sent INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "outbox" VALUES(1,'trapline/bay-1/cards','{"schema":"trapline/cards/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:1","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":1,"time":"2026-06-01T10:00:00.000Z","clock_trusted":true,"event":"opened","card_id":"ffa882886561","counts":{"whitefly":2,"macrolophus":1,"nesidiocoris":0},"abstentions":0}',0,0);
INSERT INTO "outbox" VALUES(2,'trapline/bay-1/counts','{"schema":"trapline/counts/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:2","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":2,"time":"2026-06-01T10:00:00.000Z","clock_trusted":true,"card_id":"ffa882886561","model":"starter-cf1db6a9","image":"2026-06-01T100000Z.jpg","quality":"ok","new":{"whitefly":0,"macrolophus":0,"nesidiocoris":0},"on_card":{"whitefly":2,"macrolophus":1,"nesidiocoris":0},"card_total":{"whitefly":2,"macrolophus":1,"nesidiocoris":0},"abstentions":{"new":0,"on_card":0,"card_total":0}}',1,0);
INSERT INTO "outbox" VALUES(3,'trapline/bay-1/counts','{"schema":"trapline/counts/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:3","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":3,"time":"2026-06-02T03:00:00.000Z","clock_trusted":true,"card_id":"ffa882886561","model":"starter-cf1db6a9","image":"2026-06-02T030000Z.jpg","quality":"dark","new":null,"on_card":null,"card_total":{"whitefly":2,"macrolophus":1,"nesidiocoris":0},"abstentions":{"new":null,"on_card":null,"card_total":0}}',1,0);
INSERT INTO "outbox" VALUES(4,'trapline/bay-1/cards','{"schema":"trapline/cards/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:4","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":4,"time":"2026-06-03T10:00:00.000Z","clock_trusted":true,"event":"closed","card_id":"ffa882886561","counts":{"whitefly":2,"macrolophus":1,"nesidiocoris":0},"abstentions":0}',0,0);
INSERT INTO "outbox" VALUES(5,'trapline/bay-1/cards','{"schema":"trapline/cards/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:5","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":5,"time":"2026-06-03T10:00:00.000Z","clock_trusted":true,"event":"opened","card_id":"47c2edb3a02d","counts":{"whitefly":3,"macrolophus":1,"nesidiocoris":0},"abstentions":2}',0,0);
INSERT INTO "outbox" VALUES(6,'trapline/bay-1/abstentions','{"schema":"trapline/abstentions/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:6","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":6,"time":"2026-06-03T10:00:00.000Z","clock_trusted":true,"catch_id":"47c2edb3a02d-2","card_id":"47c2edb3a02d","reason":"unfamiliar","energy":1.289,"threshold":-5.628,"taxon":null,"box":[664,228,730,292],"jpeg":"/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAYEBQYFBAYGBQYHBwYIChAKCgkJChQODwwQFxQYGBcUFhYaHSUfGhsjHBYWICwgIyYnKSopGR8tMC0oMCUoKSj/2wBDAQcHBwoIChMKChMoGhYaKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCj/wAARCABgAGADAREAAhEBAxEB/8QAHwAAAQUBAQEBAQEAAAAAAAAAAAECAwQFBgcICQoL/8QAtRAAAgEDAwIEAwUFBAQAAAF9AQIDAAQRBRIhMUEGE1FhByJxFDKBkaEII0KxwRVS0fAkM2JyggkKFhcYGRolJicoKSo0NTY3ODk6Q0RFRkdISUpTVFVWV1hZWmNkZWZnaGlqc3R1dnd4eXqDhIWGh4iJipKTlJWWl5iZmqKjpKWmp6ipqrKztLW2t7i5usLDxMXGx8jJytLT1NXW19jZ2uHi4+Tl5ufo6erx8vP09fb3+Pn6/8QAHwEAAwEBAQEBAQEBAQAAAAAAAAECAwQFBgcICQoL/8QAtREAAgECBAQDBAcFBAQAAQJ3AAECAxEEBSExBhJBUQdhcRMiMoEIFEKRobHBCSMzUvAVYnLRChYkNOEl8RcYGRomJygpKjU2Nzg5OkNERUZHSElKU1RVVldYWVpjZGVmZ2hpanN0dXZ3eHl6goOEhYaHiImKkpOUlZaXmJmaoqOkpaanqKmqsrO0tba3uLm6wsPExcbHyMnK0tPU1dbX2Nna4uPk5ebn6Onq8vP09fb3+Pn6/9oADAMBAAIRAxEAPwD0sV+G2PoBR070AGKADtzQAv0NACDvQAUALjjFABjrQAdzQMOtAB60gEx+NMQuKBhxigAz3oEHSgBBQAtAWAe9ABg0AFIYtAgoAb9KYC0AJ0zmgdhe1IRFcTJbxNI54UVtRpSqy5YicrEFhqEN5kIcMOxrfE4GpQV2KM0y761xXLYnrQIXn8aAE7UBYXoKBh60AJjrTEFIYoFAAOvFLoJHN+J9NuJJ47yC5cRou2SHPysPWvcyivCMuSS1MqqZjW0z28qyRnBBr6KtRjVi4swTsdpp1yt1bLID1618ZisO6NRxOqEros+uK5Sw9c9RSAMUALjmgAHSmIb60AKOnSgAoAr3N7b2a7rmZIl9XbFa08PUq/AribS3Kaarpt/C6Q3sEm4Y4YV1Qw1ejNScWieaLRy1xH5Uzp6Gvr6EuaCZzNFHWdWu9O0wCzdkZpVBI7DNZVcHTrPmkNTsejWbGS2iZuSUBP5V8VVXLNpHUtR088VvEZJnVEUcsx4qacJTfLFA2luV9L1O11KJpLKUSRqdpI6ZrStQnQlaaBNPYuCsCgHSmAlArB2oGHODinG19RXPmT4n6jqc/ii8ivpJFRHIjTJA21+nZJh6Cw6lBann1pSucnFcTQsGildCO4bFezKjCS1RnzM6XRPGuo2LqLmQ3EPcOeQPrXNLAwafKhqb6nY3HjHRry0VHuArPg4PbmvOngqiT0KU0z0+PxTpcfh8XsN1HMkaAAIckt6Yr4aeW13XcZKx2+0XLoYVro2reKXS61yVrewJ3JbIcEj3rsqYmhglyUVeXclRctzttNsLbTbVbeziWOIdhXh1sROvLmmzWMUi3WJQlMAoAACBQIKAOM+IHga28UwiRGEN6g+WQDr7GvbynOJYKXK9UY1KXOeF+IPBOs6LKyz2zSRg8PHyDX32DzSjildM4503E5m5iljRgyOpHqK9OM03uZu5n1ta5nc2/CuryaTqUU5Tz4YzuMTH5Se1cGNwka8Glozaje5738OviL/wkl+1hdW6QTbcx7TwQO1fBZvkn1SPtYu6PRjK56QBXzBYUDD2pAJ9elMQfWiwEM9xDboWnlSNfVmxWkKM5v3UJtIxr/XU24siGz/H2r28HlLl71UzlUMC4me4YmZi5PrX0NKjGirQ0MG7lX+yoL0mI20bl+D8orSpi/YR5pMXLzaHK638FJ5Z/N0u7jRG5KOPu/SsaPFUF7s0J4U4m68DapY39zYJH591F821P4l9RXtU84o1IKo9gpU+V2PRfg74Hv8AT9T/ALV1SJoNqlY0brn1r5vP83pVqfsabudMIu57LXxbNg7UgAUANHvTCwvWj1Ecx4i8Kxardi7llmZkHyxbvlz9K9jL8w+r+41oZzgzPTS7r7qwMAOBxXvPMKFr3MeRl+20CZ+ZmCCuKtnMI6R1KVMu+HtHm06W5kuJxMXb5MD7q+leVjsw+spJKxrCnY2x1ry7mjOFAF78UC0fAtbfDEdye1fQczpZdr1MP+Xh3Y9q+fvc3E70gFxQAetACY5pgHrQIPxoAKLgg7UhijpQADoaa0AyNM0OCw1S9vkZmluSN2ew9K7K2MlUpxpPZExjZ3Nb1rjKQoHHFIA60AFAWDpQITFABQAA0DQvSgBPWgABoAUUAJmgBce9AgFACigY38aBBQAvagdhMdaAFHfNAB9KADtQAYoAKADqDQIKBhQB/9k="}',0,0);
INSERT INTO "outbox" VALUES(7,'trapline/bay-1/abstentions','{"schema":"trapline/abstentions/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:7","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":7,"time":"2026-06-03T10:00:00.000Z","clock_trusted":true,"catch_id":"47c2edb3a02d-4","card_id":"47c2edb3a02d","reason":"unfamiliar","energy":-5.376,"threshold":-5.628,"taxon":null,"box":[280,404,344,459],"jpeg":"/9j/4AAQSkZJRgABAQAAAQABAAD/2wBDAAYEBQYFBAYGBQYHBwYIChAKCgkJChQODwwQFxQYGBcUFhYaHSUfGhsjHBYWICwgIyYnKSopGR8tMC0oMCUoKSj/2wBDAQcHBwoIChMKChMoGhYaKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCgoKCj/wAARCABgAGADAREAAhEBAxEB/8QAHwAAAQUBAQEBAQEAAAAAAAAAAAECAwQFBgcICQoL/8QAtRAAAgEDAwIEAwUFBAQAAAF9AQIDAAQRBRIhMUEGE1FhByJxFDKBkaEII0KxwRVS0fAkM2JyggkKFhcYGRolJicoKSo0NTY3ODk6Q0RFRkdISUpTVFVWV1hZWmNkZWZnaGlqc3R1dnd4eXqDhIWGh4iJipKTlJWWl5iZmqKjpKWmp6ipqrKztLW2t7i5usLDxMXGx8jJytLT1NXW19jZ2uHi4+Tl5ufo6erx8vP09fb3+Pn6/8QAHwEAAwEBAQEBAQEBAQAAAAAAAAECAwQFBgcICQoL/8QAtREAAgECBAQDBAcFBAQAAQJ3AAECAxEEBSExBhJBUQdhcRMiMoEIFEKRobHBCSMzUvAVYnLRChYkNOEl8RcYGRomJygpKjU2Nzg5OkNERUZHSElKU1RVVldYWVpjZGVmZ2hpanN0dXZ3eHl6goOEhYaHiImKkpOUlZaXmJmaoqOkpaanqKmqsrO0tba3uLm6wsPExcbHyMnK0tPU1dbX2Nna4uPk5ebn6Onq8vP09fb3+Pn6/9oADAMBAAIRAxEAPwD1YdK/CD6EX1oAPWgA7dqADtQAeuelAAKAD/GgEHtQADrQAUAJ6igAoAB9aAFoATt7UALQAc0AHr2zQAdPekCAUAHamAUAAoAQd6AFA/KgA+maADrQAe9ABSAB3zTGHTpQIF4z3oAKAAdTQNB0oEJ60AFAAKADnnFAAf1poBsLZT5jyDitKsOVii7ju3JrLqNC0AFAAPxoAQdaBoXt0oEN9aAFFAC96AEI/SgAPANON2xXI7f7hJ/iOa3ru0rIUFoSDHp1q1FVIN9UL4WL2rk1RYdqAAdKADNABQA3tQAuP0oGJwM5NNK4gDrgnIxVKnLsK6Rn6tdvDp88sKuwRcnAyce1ehhKEVNe0ZjVk5L3DH0PVJIRI1/O7RyYaMMuCo9K78ZgI1bOicscV7P3ZnRW1zDcJuicMPrXm1aFSmuRI6qdWE9bk2a5/ZKK9415hR+FZOL7FJig9eaiwB60AAx2oAbkc0DF/GmtgE2g8NzmiMuUVhnkoedorVV523J5UP4AxjinCM6juF0tjJ17TjdW4eJQJE6DHUV6uCxUaUvZtnBi6DqRujlYpZbaXKEow6ivoHGM0eOpOkzqdM1VZo1E/B6ZrysVl7hHnpHr4bFKorSNcYPIORXgOrOLs9z0Ek1oLj0Jpe3VtUCiFYNpvQpC9aAG0AHajYBe/NABjNaQqcgmrhjr1NVKs5CUUtw7dqVHWQS8jI1TSo7nMkagP1I6Zr38Dj+W6nsefiMIpO6MyC3WHcjDbj1r6Ki4VFozjhT5XY0dLu5EleOUDyv4GzmvIzXK4yXtaa1O+hV5fdZsj17V8i04ux33Dt/9elqAv86AG9SaAAUAKOO9ACCgBR6GgAxzWsJKKfcVhDWlLWMkS9Cvd2UN0jCReowa2w2Pq4Z6MidGMioNNZABGw2jpmvcjnsZQtNGH1Zp3RpxAqgB7DmvmKslKbZ2RVkO7cVn1KAe1AhB3oAQ8U7AKOf60WABzSAMjtzQAetHS4B14q4TcXcTVwGRWlXll70RRv1DNc+zuV6ADj/61PzBB60AL2NADRQAZoAP6UAHbvQAvrQAuM0AIOc0AHUmgA/rQACgAHTrQCAelACflQAduKADFAB60ALQAUAGDQADvQAY4NAAO9ABQCDjFAH/2Q=="}',0,0);
INSERT INTO "outbox" VALUES(8,'trapline/bay-1/counts','{"schema":"trapline/counts/1","id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc:8","trap":"bay-1","store_id":"714912b6-95bc-43b8-ae0b-277adb8ca0dc","seq":8,"time":"2026-06-03T10:00:00.000Z","clock_trusted":true,"card_id":"47c2edb3a02d","model":"starter-cf1db6a9","image":"2026-06-03T100000Z.jpg","quality":"ok","new":{"whitefly":0,"macrolophus":0,"nesidiocoris":0},"on_card":{"whitefly":3,"macrolophus":1,"nesidiocoris":0},"card_total":{"whitefly":3,"macrolophus":1,"nesidiocoris":0},"abstentions":{"new":0,"on_card":2,"card_total":2}}',1,0);
CREATE INDEX frames_by_digest ON frames (digest);
CREATE INDEX frames_by_card ON frames (card_id, model_id);
CREATE INDEX trusted_frames_by_time ON frames (time) WHERE clock_trusted;
CREATE INDEX catches_by_card ON catches (card_id, label);
CREATE INDEX unsent ON outbox (seq) WHERE NOT sent;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('outbox',8);
COMMIT;
PRAGMA user_version = 1;

-- Each player meets the next few. Ratings spread, but for a seventh who tie, as all do who have won their one match.
SET session_replication_role = replica;  -- Skips the checks of foreign keys.

INSERT INTO salas_matches
SELECT lpad(to_hex(n), 24, '0'), 'pica', '', at - interval '3 minutes', at, 'guessed', true, false, n % 3 = 0
FROM generate_series(0, {matches} - 1) AS n, LATERAL (SELECT timestamptz '2020-01-01' + n * interval '1 minute') AS t(at);

INSERT INTO salas_match_players
SELECT lpad(to_hex(n), 24, '0'), seat, 'u' || (n + seat * (1 + n / {players} % 3)) % {players}, 'Name', NULL, NULL, 1 + seat,
       timestamptz '2020-01-01' + n * interval '1 minute'
FROM generate_series(0, {matches} - 1) AS n, generate_series(0, 1) AS seat;

INSERT INTO salas_replays SELECT id, to_json(repeat('moves ', 20)) FROM salas_matches;

INSERT INTO salas_players SELECT 'u' || n, 'Name', now() FROM generate_series(0, {players} - 1) AS n;

INSERT INTO salas_ratings
SELECT user_id, 'pica', '', 10, 0, 10, 0, 0, 0, 15 + (rating - 1000) / 40.0, 5, rating
FROM (SELECT user_id, CASE WHEN substr(user_id, 2)::int % 7 = 0 THEN 1138
                           ELSE (900 + 500 * (random() + random() + random()))::int END AS rating FROM salas_players) AS drawn;

INSERT INTO salas_rating_counts SELECT game, mode, rating, count(*) FROM salas_ratings GROUP BY 1, 2, 3;

-- A line is a query on the table in dialect.py, or expressions to select beside its id.
-- deltaglass must give Spark's values and types. After `=` also its headers, and after `!` both must fail.

-- Literals
SELECT 1, -2147483648, 2147483648, 9223372036854775808, 1.50, 0.05, .5, 1., 1e3, 1.5E-2, 1Y, 1S, 1l, 1.5F, 2D, 1.50BD, 1e2BD, 0.0, -0.0
SELECT 'a\tb\n\\\'', "it's \"x\"", 'it''s', 'a' 'b' "c", r'\d\n', '\u00e9\U0001F600\101\q\%\_\0', '\uD83D\uDE00', X'1f2', true, NULL
SELECT DATE '2024-3', DATE '2024', TIMESTAMP '2024-03-03 1:2:3.5+02:00', TIMESTAMP_NTZ '2024-03-03 10', TIMESTAMP '2024-03-03T10:00:00 Europe/Oslo'
SELECT INTERVAL 1 DAY 2 HOURS, INTERVAL '1 week 3 seconds', INTERVAL -1 YEAR, INTERVAL '1-2' YEAR TO MONTH, INTERVAL '-1 02:03:04.5' DAY TO SECOND, INTERVAL '90' MINUTE, INTERVAL 5 MILLISECONDS, INTERVAL '10:05' MINUTE TO SECOND, INTERVAL 1.5 SECONDS
! SELECT 128Y
! SELECT DATE '2023-02-29'
! SELECT INTERVAL 1 MONTH 1 DAY
SELECT 1 + 2 * 3 - 4 || 'a', 7 DIV 2 * 2, -2 * -3, 1 | 2 ^ 3 & 4, 1 << 2 + 1, NOT 1 = 2 AND 1 < 2 OR false, 1 IS DISTINCT FROM 2 AND true, ~5, - - 3, !true, 1 != 2, 2 == 2, 1 < 2 = true
SELECT user, date, interval, `a b`, values, timestamp, `x``y` FROM (SELECT 1 user, 2 date, 3 AS interval, 4 `a b`, 5 AS values, 6 timestamp, 7 `x``y`) WHERE user = 1 AND date > 0

-- Arithmetic
k + 1Y, k * 2L, k / 4, k % 2, -k, abs(k), k + 0.5, k + 0.5D, k * 1.5F, f + 1, f * f, f + d, f / 3, k + '2', y + '2', d + '2', k + NULL, k DIV 2, pmod(k, 2), pmod(k, -2), k % -2, i % -1, n % -1, try_mod(n, 7), k % 3Y
d + 1, d - 0.125, d * d, d / 3, d / 7.25, d % 0.4, d DIV 0.3, d + n, d * k, 1 / 3.0, -d, abs(d), pmod(d, 2), d / 3L, d + 100Y
wide + wide, wide - d, wide * wide, wide * d, wide / 7, wide * 1.23456789, wide % 2, wide + 1, wide + k, wide / 0.0003, try_divide(d, wide)
try_add(i, i), try_subtract(i, 1), try_multiply(i, 2), try_divide(i, k), try_mod(i, k), try_add(n, n), try_divide(d, k), try_divide(x, y), try_multiply(wide, wide * 1000000)
x % 2, pmod(x, 3), x * 0, x - x, -x, x / 2, y % 0.3, i & k, i | n, i ^ 5, ~i, i << k, i >> k, i >>> k, n << k, n >>> 1, shiftleft(1Y, 9)
! i + 1
! -i
! abs(n)
! n * 2
! i / k
! x / 0.0
! d / 0
! i % k
! n DIV -1
! wide * 1e30BD
! num + 1
! '1' + '2'
! b + 1
! y DIV 2
SELECT id FROM t WHERE k <> 0 AND 6 / k > 2
SELECT id FROM t WHERE k = 0 OR 6 / k > 2
SELECT id FROM t WHERE size(arr) > 1 AND arr[1] = 1 AND id > 0 AND arr[0] = 3
CASE WHEN k = 0 THEN false ELSE 6 / k > 2 END, if(k = 0, NULL, 6 / k), coalesce(1, 1 / 0), k <> 0 AND 6 % k = 0 AND 6 / k > 0, b OR i + 0 > 0

-- Numbers
round(x), round(x, 2), round(y, 2), bround(y), bround(y, 2), round(y, -1), round(f, 1), round(d), round(d, 1), bround(d, 1), round(d, -1), round(d, 5), round(wide, 3), round(k, -1), round(125, -1), bround(125, -1)
ceil(x), floor(x), ceil(d), floor(d), ceil(k), floor(y, 1), ceil(d, 1), floor(k, -1), ceil(f), floor(wide), rint(x), sign(x), sign(d), signum(k)
sqrt(x), cbrt(x), exp(k), expm1(x), ln(x), log(x), log(2, x), log(x, 8), log2(y), log10(x), log1p(k), pow(x, k), power(1, x), pow(-8, 1 / 3), hypot(x, y), factorial(k), factorial(i)
sin(y), cos(y), tan(y), cot(x), sec(y), csc(x), asin(x), acos(k), atan(x), atan2(x, k), sinh(k), cosh(k), tanh(x), asinh(y), acosh(x), atanh(k), degrees(x), radians(y), pi(), e()
isnan(x), isnan(f), isnan(k), nanvl(x, y), nanvl(f, 1F), greatest(x, y, k), least(x, y), greatest(d, k), least(s, g), greatest(day, ts), greatest(arr, array(2))
bin(n), bin(k), hex(n), hex(k), hex(s), unhex(num), conv(num, 10, 2), conv(k, 10, -16), conv('ff', 16, 10), bit_count(k), bit_count(n), bit_get(i, 0), getbit(n, 63), width_bucket(y, 0, 10, 4), width_bucket(x, 10, 0, 3)
format_number(y, 2), format_number(d, 1), format_number(n, 0), format_number(x, 3), format_number(f, 2), format_number(wide, 4), format_number(i, k)
! round(i, -1)

-- Casts
try_cast(num AS INT), try_cast(num AS BIGINT), try_cast(num AS DOUBLE), try_cast(num AS DECIMAL(5, 1)), try_cast(num AS FLOAT), try_cast(num AS BOOLEAN), try_cast(num AS TINYINT), try_cast(num AS DATE)
try_cast(x AS INT), try_cast(x AS BIGINT), try_cast(x AS DECIMAL(10, 3)), CAST(x AS FLOAT), CAST(x AS BOOLEAN), CAST(x AS STRING), try_cast(x AS TIMESTAMP), CAST(f AS STRING), CAST(f AS DOUBLE), try_cast(f AS DECIMAL(20, 10))
CAST(d AS INT), CAST(d AS DECIMAL), CAST(d AS DECIMAL(12, 1)), CAST(d AS DOUBLE), CAST(d AS FLOAT), CAST(d AS STRING), CAST(wide AS STRING), CAST(wide AS DOUBLE), CAST(d AS BOOLEAN), CAST(d AS TIMESTAMP), try_cast(d AS SMALLINT), CAST(d AS DECIMAL(20, 5))
try_cast(n AS INT), CAST(n AS DOUBLE), CAST(n AS FLOAT), try_cast(n AS DECIMAL(5)), CAST(n AS DECIMAL(25, 2)), CAST(i AS TIMESTAMP), CAST(i AS BOOLEAN), CAST(b AS INT), CAST(b AS DECIMAL(3, 1)), CAST(b AS STRING), n::string, CAST(k AS INTERVAL DAY), CAST(k AS BIGINT)
CAST(ts AS STRING), CAST(ts AS DATE), CAST(ts AS BIGINT), CAST(ts AS DOUBLE), CAST(ts AS DECIMAL(20, 3)), CAST(ts AS TIMESTAMP_NTZ), CAST(day AS TIMESTAMP), CAST(day AS STRING), CAST(s AS BINARY), CAST(s AS VARCHAR(2)), CAST(s AS CHAR(20))
CAST(arr AS STRING), CAST(m AS STRING), CAST(st AS STRING), CAST(arr AS ARRAY<DOUBLE>), CAST(m AS MAP<STRING, STRING>), CAST(st AS STRUCT<p: DOUBLE, q STRING>), try_cast(words AS ARRAY<INT>), CAST(array(arr) AS ARRAY<ARRAY<STRING>>)
SELECT v, try_cast(v AS DATE), try_cast(v AS TIMESTAMP), try_cast(v AS TIMESTAMP_NTZ) FROM VALUES '2024', '2024-1', '2024-1-2', ' 2024-01-02 ', '2024-01-02T', '2024-01-02 x', '2024-01-02 3', '2024-01-02 3:4', '2024-01-02T03:04:05Z', '2024-01-02 03:04:05.1234567', '2024-01-02 03:04:05.', '2024-01-02 03:04:05 +1:30', '2024-01-02 03:04:05-0800', '2024-01-02 03:04Z', '2024-01-02 03:04:05 PST', '2024-01-02 24:00:00', '2024-02-30', '24-01-02', '20240102', '2024/01/02', '-0001-01-01', '+12345-01-01', '2024-01-02Z', '2024-01-02 03:04:05 UTC+3', '2024-01-', '' AS q(v)
SELECT v, try_cast(v AS DOUBLE), try_cast(v AS DECIMAL(10, 2)), try_cast(v AS INT), try_cast(v AS BOOLEAN) FROM VALUES '1.', '.5', '1d', '1F', 'inf', '-Infinity', 'nan', '1e400', '1_0', '1,0', '', '-', '+.e1', '\t3\n', '0.005', '1E+2', 'Yes', 'n', '00012', '1e-50' AS q(v)
SELECT string(1e7), string(9999999.0D), string(0.001D), string(0.0001D), string(4.9E-324), string(1.7976931348623157E308), string(100F), string(1e10F), CAST(INTERVAL '1 02' DAY TO HOUR AS BIGINT), CAST('1-2' AS INTERVAL YEAR TO MONTH), CAST(INTERVAL 90 MINUTE AS INTERVAL HOUR), CAST(1.5 AS INTERVAL SECOND), decimal(1.5), date('2024-01-02')
! CAST(num AS INT)
! CAST(x AS INT)
! CAST(n AS INT)
! CAST(day AS INT)
! CAST(arr AS INT)
! CAST(d AS DECIMAL(3, 2))

-- Comparisons and choices
x = 0, x > y, x = x, x <=> NULL, f = 0.1, f = 0.1F, d = 2.5, d < wide, n > 1.5, i = n, day = ts, day > '2024', ts < '2024-03-01', s > 'a', arr = array(3, 1), arr < array(3), st = named_struct('a', 1L, 'b', 'x'), (i, g) = (7, 'a')
k IN (1, 2), k IN (1, NULL), k NOT IN (1, 2.5), x IN (0, 2.5, 1, 4, 5), g IN ('a', 'c'), k IN ('2', 3), day IN ('2024-02-29', '0001-01-01'), (k, g) IN ((2, 'a'), (3, 'b')), k BETWEEN -1 AND 1.5, k NOT BETWEEN i AND 2, b IS TRUE, b IS NOT FALSE, b IS UNKNOWN, k IS NOT DISTINCT FROM i
coalesce(k, y), coalesce(d, wide), coalesce(NULL, g, 'z'), nvl(k, '5'), nvl2(g, 1, 2.5), nullif(k, 2), nullif(x, 0), nullifzero(d), zeroifnull(d), ifnull(day, ts), CASE g WHEN 'a' THEN 1 WHEN NULL THEN 2 END, CASE WHEN b THEN d ELSE k END, if(b, arr, array(1.5)), decode(k, 2, 'two', NULL, 'none', 'other'), coalesce(m, map('z', 1.5)), if(b, NULL, NULL), typeof(d * k)
! num = 12
! b = 1
! m = m
! if(k, 1, 2)
! coalesce(k, day)
! assert_true(k > 0)

-- Strings
length(s), octet_length(s), bit_length(s), upper(s), lower(s), initcap(s), ascii(s), reverse(s), trim(s), ltrim(s), rtrim(s), trim(BOTH 'a ' FROM s), trim(LEADING 'ba' FROM s), rtrim('a', s), btrim(s, 'ba'), length(k), chr(i), soundex(s), levenshtein(s, 'bandana'), levenshtein(s, 'banan', 2)
substring(s, k), substring(s, k, 2), substring(s, -20, 15), substr(s, 2, k), substring(s FROM 2 FOR 3), left(s, k), right(s, k), lpad(s, 8, 'xy'), rpad(s, k, ''), lpad(k, 3, '0'), rpad(s, 7), repeat(s, k), space(k), overlay(s PLACING '_' FROM 2), overlay(s, 'xy', 3, 0), substring(CAST(s AS BINARY), 2, 2)
instr(s, 'a'), instr(s, ''), locate('a', s, k), locate('', s, 3), position('a' IN s), contains(s, ''), startswith(s, 'A'), endswith(s, 'na'), find_in_set('b', s), replace(s, 'an'), replace(s, '', 'x'), translate(s, 'ana', '12'), substring_index(s, 'a', k), substring_index(s, 'ana', 2), split_part(s, ',', -2), split_part(s, '', 1), mask(s)
concat(s, k, d, day), s || g || 1, concat_ws('-', s, k, words, NULL), concat_ws(g, 'a', 'b'), concat(), concat_ws(','), elt(1, s, g), concat(arr, array(1.5)), words || words, encode(s, 'utf-8'), decode(encode(s, 'UTF-8'), 'UTF-8')
md5(s), sha1(s), sha2(s, 256), sha2(s, 0), sha2(s, 512), sha2(s, 5), crc32(s), base64(s), base64(repeat(s, 20)), unbase64(base64(s)), url_encode(s), url_decode(url_encode(s)), try_url_decode(s), luhn_check(num)
hash(s), hash(i, n, x, f), hash(d, wide, b, day, ts), hash(arr, st), xxhash64(s), xxhash64(i, n, x, f), xxhash64(d, wide, b, day, ts), xxhash64(words, st), hash(NULL)
format_string('%s|%5d|%-5d|%,d|%x', s, k, k, n, i), format_string('%.2f|%10.3f|%+,012.1f|%f', y, y, y, x), printf('%s %s %s', x, d, b), format_string('%2$s %1$s %%', g, k), format_string('%05d', k), format_string('%.1f', x), format_string('%s', f), format_string('%X|%.2s|%-8s|', k, g, g)
SELECT parse_url(u, 'HOST'), parse_url(u, 'PATH'), parse_url(u, 'QUERY'), parse_url(u, 'QUERY', 'q'), parse_url(u, 'REF'), parse_url(u, 'PROTOCOL'), parse_url(u, 'FILE'), parse_url(u, 'AUTHORITY'), parse_url(u, 'USERINFO') FROM VALUES 'https://me@Example.com:443/a/../b%20c?q=a%20b+c&r=2#top', 'http://example.com', 'example.com/x?q=1', 'http://example.com/?', '', 'mailto:a@b.c', 'file:///x', 'http://a_b.com:8/x', 'http://[::1]/' AS q(u)
s LIKE '%a%', s LIKE '_an%', s LIKE 'a\\\\b\\%\\__', s LIKE 'a%/%/_%' ESCAPE '/', s ILIKE '%DÍAZ', s NOT LIKE '', s LIKE ANY ('A%', '%a'), s NOT LIKE ALL ('A%', '%a'), 'banana' LIKE concat('%', g, '%'), k LIKE '-%', s LIKE '%'
s RLIKE '^\\w+$', s RLIKE '_$', s REGEXP 'a.b|_.', s RLIKE '(?i)DÍAZ|o\'neil', s RLIKE '\\bD', regexp_extract(s, '(\\w)(x)?', 2), regexp_extract(s, '[a-z&&[^a]]+', 0), regexp_extract_all(num, '(1*)'), regexp_count(num, '2*'), regexp_substr(s, 'x*'), regexp_instr(s, 'x'), s RLIKE '\\Q%_\\E', s RLIKE '[\\[\\]\\-]', s RLIKE '\\p{Lu}\\p{Alpha}'
regexp_replace(num, '2*', 'X'), regexp_replace(s, '(a)(n)', '$2\\$$1'), regexp_replace(s, '(?<=a)n(?=a)', '_'), regexp_replace(s, '\\s+$', ''), regexp_replace(s, '(?<v>[aeiou])', '$\{v}$\{v}'), regexp_replace(s, 'a', 'X', 3), regexp_replace(s, '', '-') = '', regexp_replace(s, '[^\\w\\s]', ''), regexp_replace(s, '(.)\\1', '2'), regexp_replace(s, '(?m)^', '>'), regexp_replace(s, 'a++n', '!')
split(s, ','), split(s, ',', 2), split(s, ''), split(s, '', 3), split(s, 'a*?n'), split(s, '(?=a)'), split(s, '\\s+'), split(g, '|'), str_to_map('a:1,b,c:2:3'), split(s, '\\\\')
! s LIKE 'a\\b'
! s RLIKE '('
! regexp_extract(s, 'a')
! parse_url('http://a b/', 'HOST')
! format_string('%d', y)
! elt(k, 'a')
! split_part(s, ',', 0)

-- Dates and times
year(day), quarter(day), month(ts), day(day), dayofweek(day), weekday(day), dayofyear(ts), weekofyear(day), hour(ts), minute(ts), second(ts), hour(day), dayname(day), monthname(ts), last_day(day), next_day(day, 'Tu'), unix_date(day), year('2024-03-01')
extract(YEAR FROM ts), extract(YEAROFWEEK FROM day), extract(WEEK FROM ts), extract(DOW FROM day), extract(DOW_ISO FROM day), extract(DOY FROM day), extract(SECOND FROM ts), date_part('min', ts), extract(DAY FROM ts - day), extract(HOUR FROM ts - day), extract(SECOND FROM ts - day)
date_add(day, k), date_sub(ts, 1), add_months(day, k), day + k, day - 1, 1 + day, datediff(day, ts), months_between(day, ts), months_between(ts, '2024-01-31', false), trunc(day, 'MM'), trunc(ts, 'week'), trunc(day, 'day'), date_trunc('quarter', ts), date_trunc('MILLISECOND', ts), date_trunc('hour', day), date_trunc('x', ts)
day - DATE '2024-01-01', ts - TIMESTAMP '2024-01-01 00:00:00', ts - day, day + INTERVAL 1 MONTH, day - INTERVAL 1 DAY, day + INTERVAL 1 HOUR, ts + INTERVAL 1 YEAR, ts - INTERVAL '1 2' DAY TO HOUR, INTERVAL 1 DAY + ts, '2024-01-01' + INTERVAL 1 DAY, day - '2024-01-01', ts - day > INTERVAL 1 HOUR, CAST(day - DATE '2024-01-01' AS INT)
INTERVAL 1 DAY * k, y * INTERVAL 1 HOUR, INTERVAL 1 YEAR / 5, INTERVAL 1 DAY + INTERVAL 1 MINUTE, -INTERVAL 1 DAY, abs(ts - day), INTERVAL 1 MONTH * d, make_dt_interval(k, 1), make_ym_interval(k, 2), INTERVAL 1 DAY DIV INTERVAL 5 HOUR
timestampadd(MONTH, k, ts), timestampadd(HOUR, k, day), dateadd(WEEK, 1, ts), timestampdiff(MONTH, ts, day), timestampdiff(DAY, day, ts), datediff(YEAR, ts, TIMESTAMP '2025-02-28 13:00:00'), timestampdiff(MINUTE, ts, day), timestampdiff(QUARTER, day, ts), timestampdiff(MILLISECOND, ts, day)
unix_timestamp(ts), unix_timestamp(day), unix_seconds(ts), unix_millis(ts), unix_micros(ts), timestamp_seconds(k), timestamp_seconds(y), timestamp_seconds(d), timestamp_millis(i), from_unixtime(i), from_unixtime(k, 'yyyy'), to_timestamp(k), to_date(ts), try_to_timestamp(num), to_timestamp_ntz(ts), make_date(2024, 2, id + 21), try_make_timestamp(2024, k, 1, 23, 59, 60), make_timestamp(2024, 3, 31, 2, 30, 1.5, 'CET')
from_utc_timestamp(ts, 'Europe/Oslo'), to_utc_timestamp(ts, 'Europe/Oslo'), from_utc_timestamp(ts, 'PST'), from_utc_timestamp(day, '+05:30'), to_utc_timestamp(ts, 'GMT-3'), convert_timezone('Asia/Tokyo', 'America/New_York', ts), from_utc_timestamp(ts, 'EST')
date_format(ts, 'y yy yyy yyyy yyyyy M MM MMM MMMM L d dd D DDD E EEEE Q QQ QQQ F G'), date_format(ts, 'H HH h hh k K a m mm s ss S SSS SSSSSS SSSSSSSSS'), date_format(ts, "yyyy-MM-dd'T'HH:mm:ssXXX 'o''clock' x xx xxx Z ZZZZZ VV z [HH]"), date_format(day + 1, 'yyyy-MM'), to_char(day, 'dd.MM.yyyy'), date_format('2024-03-01', 'MMM')
SELECT v, p, try_to_timestamp(v, p) FROM VALUES ('20240102', 'yyyyMMdd'), ('2024-1-2', 'yyyy-MM-dd'), ('2024-1-2', 'yyyy-M-d'), ('2024-01-02 10', 'yyyy-MM-dd'), ('02 JAN 24', 'dd MMM yy'), ('January 2, 2024 12:05 am', 'MMMM d, yyyy h:mm a'), ('1:05 PM', 'h:mm a'), ('12:05', 'hh:mm'), ('2024-02-30', 'yyyy-MM-dd'), ('2024-060', 'yyyy-DDD'), ('2024-01-02T03:04:05.12+02:00', "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"), ('2024-01-02 03:04:05.1234', 'yyyy-MM-dd HH:mm:ss.SSS'), ('2024-01-02 -0800', 'yyyy-MM-dd Z'), ('2024-01-02 Z', 'yyyy-MM-dd X'), ('2024-07-02 Europe/Oslo', 'yyyy-MM-dd VV'), ('2024-01', 'yyyy-MM[-dd]'), ('24:00', 'HH:mm'), ('24-01-02', 'yyyy-MM-dd'), (' 2024', 'yyyy'), ('1022024', 'Mddyyyy'), ('2024-01-02 PST', 'yyyy-MM-dd z'), ('13:00 AM', 'HH:mm a'), ('1 PM', 'H a'), ('PM', 'a'), ('2024-01-02 +01', 'yyyy-MM-dd X') AS q(v, p)
! to_date(num, 'yyyy-MM-dd')
! to_date(num)
! date_format(ts, 'YYYY-ww')
! make_date(2023, 2, 29)
! date_add(day, n)
! from_utc_timestamp(ts, 'Mars')
! ts + 1

-- Arrays, maps and structs
size(arr), size(m), cardinality(words), array_size(arr), get(arr, k), try_element_at(arr, -1), element_at(m, 'a'), m['b'], m.a, st.a, st['b'], array(st).b, array_min(arr), array_max(words), array_contains(arr, 3), array_contains(arr, 2.0), array_position(arr, 1), arrays_overlap(arr, array(2, 5)), array_join(words, '-'), array_join(arr, '-', '?')
sort_array(arr), sort_array(words, false), array_sort(arr), reverse(arr), slice(arr, 2, 2), slice(arr, -2, 5), array_distinct(arr), array_compact(arr), array_remove(arr, 3), array_append(arr, k), array_prepend(words, g), array_insert(arr, 4, 9), array_insert(arr, -4, 9), array_repeat(g, k), flatten(array(arr, array(k))), arrays_zip(arr, words), array(k, d), typeof(array())
array_union(arr, array(1, NULL)), array_intersect(arr, array(3, NULL)), array_except(arr, array(3)), sort_array(array(x, y, 0D)), array_contains(array(x), 0D), array_distinct(array(x, x)), array_max(array(x, y)), sequence(k, 2), sequence(1L, 7, 3), sequence(day, day + 2), sequence(DATE '2024-01-31', DATE '2024-05-01', INTERVAL 1 MONTH), sequence(ts, ts + INTERVAL 1 HOUR, INTERVAL 25 MINUTE)
map_keys(m), map_values(m), map_entries(m), map_contains_key(m, 'b'), map('p', k, 'q', 1.5), map_from_arrays(array(1, 2), array(g, s)), map_from_entries(map_entries(m)), map_concat(m, map('z', k)), map(1, 'a')[k], struct(k, st.a, 1, g AS h), named_struct('x', st, 'y', arr).x.b, (k, g), typeof(map()), struct(st.*)
transform(arr, v -> v + k), transform(arr, (v, at) -> struct(v, at)), filter(arr, v -> v > 1), filter(words, (v, at) -> at = 0), exists(arr, v -> v > 2), forall(arr, v -> v > 1), aggregate(arr, 0, (sum, v) -> sum + coalesce(v, 0)), reduce(words, '', (all, v) -> concat(all, v), all -> length(all)), zip_with(arr, words, (p, q) -> concat(p, q)), transform(arr, v -> filter(arr, w -> w < v + id - id)), transform(arr, k -> k * 2)
map_filter(m, (key, v) -> v > 1), transform_keys(m, (key, v) -> upper(key)), transform_values(m, (key, v) -> v + k), map_zip_with(m, map('a', g), (key, p, q) -> concat(p, q)), array_sort(array_compact(arr), (p, q) -> q - p), exists(array(x), v -> v = 0), transform(arr, v -> if(v = 1, NULL, 6 / (v - 1)))
! arr[0]
! element_at(arr, 1)
! try_element_at(arr, 0)
! map(g, 1)
! map('a', 1, 'a', 2)
! st.c
! sequence(1, 5, -1)
! array_contains(words, 1)

-- JSON and variants
get_json_object(js, '$.a'), get_json_object(js, '$.a.b[1]'), get_json_object(js, '$.a.b[*]'), get_json_object(js, '$'), get_json_object(js, '$.c'), get_json_object(js, '$.n'), get_json_object(js, '$[1].a'), get_json_object(js, '$[*].a'), get_json_object(js, "$['a']"), get_json_object(js, 'a'), json_array_length(js), json_object_keys(js)
SELECT v, get_json_object(v, '$.a[*].b'), get_json_object(v, '$.a[0]'), get_json_object(v, '$.a.b'), get_json_object(v, '$.a[0][*]'), get_json_object(v, '$.a[*]') FROM VALUES '{"a":[{"b":"x"},{"b":null},{"b":[1]}]}', '{"a":[{"b":"x"}]}', '{"a":[null]}', '{"a":[]}', '{"a":[[1],[2,3]]}', '{"a":{"b":1}} tail', '{"a":[{"b":[1,2]}]}', '{"a":[1], "z":}', '{"a":[01]}' AS q(v)
from_json(js, 'a STRING, n DOUBLE'), from_json(js, 'a STRUCT<b: ARRAY<STRING>>, n DECIMAL(30, 1)'), from_json(js, 'MAP<STRING, STRING>'), from_json(js, 'ARRAY<STRING>'), from_json(js, 'a INT, n INT, c INT'), from_json(js, 'ARRAY<STRUCT<a: INT>>'), from_json(js, 'A STRING')
SELECT v, from_json(v, 'a INT, s STRUCT<p: INT, q: INT>, r ARRAY<INT>, m MAP<STRING, INT>, z INT'), from_json(v, 'a DATE, z TIMESTAMP'), from_json(v, 'a BOOLEAN, z FLOAT'), from_json(v, 'a TINYINT') FROM VALUES '{"a":"1","z":2}', '{"a":1.5,"z":2}', '{"s":{"p":"x","q":2},"z":2}', '{"r":[1,"x",3],"z":2}', '{"m":{"k":"x","l":1},"z":2}', '{"s":[1],"r":{"a":1},"z":2}', '{"a":"2024-01-02","z":"2024-01-02T03:04:05+01:00"}', '', ' ', 'null', '[]', '[{"a":1}]', '{"a":1,"z":', '{"a":true,"z":NaN}', '{"a":"","z":""}', '{"a":200}', '{"a":1} x' AS q(v)
to_json(st), to_json(m), to_json(arr), to_json(struct(x, f, d, wide, s, day, ts, b, CAST(ts AS TIMESTAMP_NTZ) AS local)), to_json(map(id, array(st))), to_json(array(INTERVAL 1 DAY))
SELECT id, v, v:a, v:a.b[1]::double, v:a.b[2]::string, v:n::string, try_variant_get(v, '$.a', 'int'), variant_get(v, '$.a', 'string'), is_variant_null(v:c), v:c IS NULL, v:c::string, to_json(v), try_cast(v AS ARRAY<STRING>), try_cast(v AS STRUCT<n: DOUBLE>), try_variant_get(v, '$[1].a', 'boolean'), v:A, v::string FROM (SELECT id, try_parse_json(js) v FROM t)
CAST(k AS VARIANT), CAST(s AS VARIANT), CAST(d AS VARIANT), CAST(arr AS VARIANT), CAST(y AS VARIANT), parse_json('{"b":1.0,"a":100,"c":0.00}')
SELECT id, e.pos, e.key, e.value FROM t, LATERAL variant_explode(try_parse_json(js)) e
! parse_json(js)
! variant_get(parse_json('"x"'), '$', 'int')

-- Generators
explode(arr)
explode_outer(words) AS w
posexplode(arr)
posexplode_outer(m) AS (at, key, v)
explode(m)
inline(array(st, st))
stack(2, k, g, i)
json_tuple(js, 'a', 'n', 'c')
explode(arr) p, explode(words) q
explode(array(st)), row_number() OVER (ORDER BY id)
SELECT id, v, q.w FROM t LATERAL VIEW OUTER explode(arr) p AS v LATERAL VIEW explode(words) q AS w WHERE w <> 'z'
SELECT * FROM (SELECT id, m FROM t) LATERAL VIEW explode(m) e
SELECT id, e.* FROM t JOIN LATERAL posexplode(arr) AS e(at, v)
SELECT g, explode(collect_list(k)) v FROM t GROUP BY g ORDER BY g, v
SELECT g, v, count(*) FROM (SELECT g, explode(collect_list(k)) v FROM t GROUP BY g) GROUP BY g, v
SELECT DISTINCT g, v FROM (SELECT g, collect_list(k) vs FROM t GROUP BY g) LATERAL VIEW explode(vs) AS v
SELECT * FROM explode(array(1, 2)) CROSS JOIN range(1, 10, 4)
! explode(arr) + 1

-- Aggregates
SELECT count(*), count(k), count(k, g), count(DISTINCT k), count(DISTINCT k, g), count(DISTINCT x), count_if(b), sum(k), sum(i), sum(y), sum(f), sum(d), sum(wide), sum(DISTINCT k), avg(k), avg(i), avg(d), avg(wide), avg(DISTINCT d), avg(f), count(DISTINCT arr), count(m), count(NULL), sum(NULL) FROM t
SELECT g, min(x), max(x), min(s), max(day), min(b), max(d), min(arr), max(st), max_by(s, id), min_by(id, y + id), max_by(id, ts), bool_and(b), bool_or(b), bit_and(k), bit_or(n), bit_xor(i), sum(ts - day), avg(ts - day), max(ts - day), min(NULL) FROM t GROUP BY g
SELECT g, stddev(y), stddev_pop(k), variance(d), var_pop(y), covar_samp(y, k), covar_pop(y, k), skewness(y), kurtosis(y), median(k), percentile(y, 0.3), percentile(d, array(0, 0.5, 1)), percentile_approx(k, 0.5), approx_percentile(d, array(0.1, 0.9)), percentile_cont(0.25) WITHIN GROUP (ORDER BY y DESC), percentile_disc(0.5) WITHIN GROUP (ORDER BY k), mode(k, true), stddev(DISTINCT k) FROM t GROUP BY g
SELECT corr(y, k), corr(id, k) FILTER (WHERE id = 1), stddev(x), median(x), percentile_approx(day, 0.5) FROM t
SELECT g, collect_list(k), sort_array(collect_set(k)), collect_list(st), first(k), last(k), first(k, true), last(k) IGNORE NULLS, any_value(id), listagg(s, '|') WITHIN GROUP (ORDER BY id DESC), string_agg(num), array_agg(arr) FROM t GROUP BY g
SELECT g, sum(k) FILTER (WHERE b), count(DISTINCT k) FILTER (WHERE b), count(DISTINCT s) FROM t GROUP BY g
SELECT count(*), sum(k), avg(d), min(s), collect_list(k), first(k), median(k), stddev(y), count_if(b), bool_and(b), listagg(s), max_by(s, k), mode(k), skewness(y), corr(y, k) FROM t WHERE id < 0
SELECT collect_list(id), first(id), last(id) FROM (SELECT * FROM t ORDER BY y DESC, id)
SELECT id FROM (SELECT * FROM t ORDER BY y DESC, id) WHERE id > 1 LIMIT 3
SELECT g, b, count(*), grouping(g), grouping_id(), grouping_id(g, b) FROM t GROUP BY CUBE (g, b)
SELECT g, k % 2, sum(k) FROM t GROUP BY g, k % 2 WITH ROLLUP HAVING grouping(g) = 0 OR sum(k) > 0
SELECT g, b, max(g), count(*) FROM t GROUP BY GROUPING SETS ((g, b), (b), (), (b))
SELECT g, b, count(*) FROM t GROUP BY g, ROLLUP (b)
SELECT g, count(*) FROM t WHERE id < 0 GROUP BY ROLLUP (g)
SELECT upper(g) u, 1, k > 0, count(*) FROM t GROUP BY ALL ORDER BY ALL
SELECT k + 1 AS k, count(*) FROM t GROUP BY k HAVING k > 1
SELECT g, sum(k) AS k FROM t GROUP BY 1 HAVING k > 0 AND sum(k) < 9 AND max(id) > 0 ORDER BY k, g
SELECT st.a, st, x, count(*) c, c + 1 FROM t GROUP BY st, x
SELECT g FROM t GROUP BY g ORDER BY sum(id) DESC, g NULLS LAST LIMIT 2
SELECT 'all' AS label, transform(collect_list(k), v -> v + max(k)) FROM t GROUP BY label
SELECT 1 FROM t HAVING true
! SELECT g, k FROM t GROUP BY g
! SELECT sum(n) FROM t WHERE n > 0
! SELECT sum(b) FROM t
! SELECT id FROM t WHERE sum(k) > 0
! SELECT sum(max(k)) FROM t
! SELECT corr(k, 1) FROM t

-- Windows
SELECT id, row_number() OVER w, rank() OVER (ORDER BY x), dense_rank() OVER (ORDER BY k DESC), percent_rank() OVER (ORDER BY k), cume_dist() OVER (ORDER BY g), ntile(3) OVER (ORDER BY id) FROM t WINDOW w AS (PARTITION BY g ORDER BY id)
lag(k) OVER (ORDER BY id), lead(k, 2, -1) OVER (ORDER BY id), lag(k, 1, i) OVER (PARTITION BY g ORDER BY id), lag(k, -1) OVER (ORDER BY id), lag(k) IGNORE NULLS OVER (ORDER BY id), lead(st) OVER (ORDER BY id), nth_value(k, 2) OVER (ORDER BY id), first(k) OVER (PARTITION BY g ORDER BY id DESC), last(k, true) OVER (ORDER BY id), last_value(s) OVER (ORDER BY id ROWS BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING), nth_value(k, 5) IGNORE NULLS OVER (ORDER BY id)
sum(k) OVER (ORDER BY g), sum(x) OVER (ORDER BY id ROWS 1 PRECEDING), avg(y) OVER (ORDER BY id ROWS BETWEEN 1 PRECEDING AND 1 FOLLOWING), avg(d) OVER (PARTITION BY g), count(*) OVER (), max(x) OVER (ORDER BY id ROWS 2 PRECEDING), sum(d) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 PRECEDING), stddev(y) OVER (ORDER BY id ROWS 2 PRECEDING), collect_list(k) OVER (ORDER BY id), size(collect_set(g) OVER ()), max_by(s, id) OVER (PARTITION BY g), min(s) OVER (ORDER BY id ROWS 1 PRECEDING), count_if(b) OVER (ORDER BY id), sum(k) OVER (ORDER BY id ROWS 1 PRECEDING), median(k) OVER (PARTITION BY g)
count(*) OVER (ORDER BY k RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING), count(*) OVER (ORDER BY day RANGE 31 PRECEDING), count(*) OVER (ORDER BY ts DESC RANGE BETWEEN INTERVAL 31 DAYS PRECEDING AND CURRENT ROW), count(*) OVER (ORDER BY d RANGE 2.5 PRECEDING), count(*) OVER (ORDER BY y RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING), count(*) OVER (ORDER BY g, b), count(*) OVER (PARTITION BY st ORDER BY arr), sum(id) OVER (ORDER BY x RANGE BETWEEN CURRENT ROW AND UNBOUNDED FOLLOWING)
SELECT g, sum(k), sum(sum(k)) OVER (), rank() OVER (ORDER BY count(*) DESC) FROM t GROUP BY g HAVING count(*) > 0
SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY g ORDER BY id DESC) = 1
SELECT id, k * 2 AS twice, twice + 1, rank() OVER (ORDER BY id % 3) r FROM t ORDER BY r, id
! row_number() OVER ()
! SELECT id FROM t WHERE rank() OVER (ORDER BY id) = 1

-- Joins, sets and subqueries
SELECT * FROM (SELECT id, k FROM t) p FULL JOIN (SELECT i + 0L AS k, g FROM t) q USING (k)
SELECT k, p.k, q.k, q.* FROM (SELECT id, k FROM t) p RIGHT JOIN (SELECT id AS k, g FROM t) q USING (k)
SELECT * FROM (SELECT id, g FROM t) NATURAL JOIN (SELECT k AS id, b FROM t) JOIN (SELECT id, d FROM t) USING (id)
SELECT p.id, q.id FROM t p, t q WHERE p.x = q.y AND p.k <> 0 AND 1 / p.k > 0
SELECT p.id, q.id FROM t p LEFT JOIN t q ON p.k <=> q.k AND p.id < q.id
SELECT p.id FROM t p LEFT ANTI JOIN t q ON p.id = q.k
SELECT p.id, q.id FROM t p JOIN t q ON p.st = q.st AND array_contains(p.arr, q.k)
SELECT p.id, q.one FROM t p LEFT JOIN (SELECT id, 1 AS one FROM t WHERE b) q ON p.id = q.id
SELECT k FROM t UNION SELECT d FROM t UNION ALL SELECT NULL ORDER BY 1
SELECT k FROM t EXCEPT ALL SELECT 2 INTERSECT SELECT 2
SELECT k, g FROM t INTERSECT ALL SELECT k, g FROM t WHERE id < 5
SELECT x FROM t MINUS SELECT 0
SELECT * FROM ((SELECT id FROM t ORDER BY id DESC LIMIT 2) UNION ALL (SELECT '3'))
SELECT DISTINCT g, k > 0 AS positive FROM t ORDER BY t.g DESC, positive
SELECT id FROM t ORDER BY arr DESC, st, id
SELECT id FROM t ORDER BY x DESC NULLS FIRST, id LIMIT 3 OFFSET 1
SELECT * EXCEPT (s, js, m) FROM t WHERE id = 1
SELECT id FROM t WHERE k IN (SELECT d FROM t) OR k NOT IN (SELECT id FROM t)
SELECT id FROM t p WHERE EXISTS (SELECT 1 FROM t q WHERE q.g = p.g AND q.id > p.id) AND NOT EXISTS (SELECT * FROM t WHERE k = p.id)
SELECT id, (SELECT count(*) FROM t q WHERE q.k = p.id), (SELECT max(y) FROM t), (SELECT avg(d) FROM t q WHERE q.g = p.g), (SELECT count_if(b) + 1 FROM t q WHERE q.k = p.id), (SELECT size(collect_list(b)) FROM t q WHERE q.k = p.id) FROM t p
SELECT id, k IN (SELECT id FROM t), k NOT IN (SELECT k + 1 FROM t), EXISTS (SELECT 1 FROM t q WHERE q.k = p.id) FROM t p
SELECT id FROM t p WHERE y > (SELECT avg(y) FROM t q WHERE q.g = p.g)
SELECT g FROM t GROUP BY g HAVING count(*) > (SELECT min(id) FROM t)
WITH t(v) AS (SELECT k FROM t), u AS (SELECT v + 1 AS v FROM t) SELECT * FROM t JOIN u USING (v)
VALUES (1, 'a', array(1)), (2.5, NULL, array())
SELECT * FROM (SELECT g, b, k FROM t) PIVOT (sum(k) AS total, count(*) AS n FOR g IN ('a', 'b' AS bee, 'z'))
SELECT * FROM (SELECT g, b, s FROM t) PIVOT (max(s) FOR b IN (true, false))
SELECT * FROM (SELECT id, i, k FROM t) UNPIVOT (v FOR name IN (i, k AS kay))
SELECT count(*) FROM t TABLESAMPLE (100 PERCENT)
! SELECT id FROM t p JOIN t q ON p.id = q.id
! SELECT (SELECT id FROM t)
! SELECT (SELECT id FROM t q WHERE q.g = p.g) FROM t p
! SELECT id, k FROM t UNION SELECT id FROM t
! SELECT DISTINCT g FROM t ORDER BY id
SELECT id FROM t WHERE (k, g) IN (SELECT k, g FROM t WHERE id > 4)
SELECT id FROM t WHERE (k, g) NOT IN (SELECT k, g FROM t WHERE id > 4 AND id < 7)
SELECT id FROM t WHERE NOT k IN (SELECT k FROM t WHERE id < 3) AND g NOT IN (SELECT g FROM t WHERE id = 2)
SELECT id FROM t p WHERE k NOT IN (SELECT k FROM t q WHERE q.g = p.g AND q.id > p.id)
SELECT sum(CASE WHEN id IN (SELECT k FROM t) THEN 1 ELSE 0 END) FROM (SELECT id FROM t)
SELECT g, count(*) FROM t GROUP BY g HAVING g IN (SELECT g FROM t WHERE b) AND count(*) > 0
SELECT id, (SELECT s FROM t q WHERE q.id = p.k) FROM t p

-- What an optimizer might merge, move or drop
transform(arr, v -> v + 1), transform(arr, v -> v + 2), filter(arr, v -> v > 1), filter(arr, v -> v < 1), round(y, 1), bround(y, 1), CAST(ts - day AS STRING), CAST(CAST(ts - day AS INTERVAL DAY) AS STRING), st.a + 1, st.b || 'x'
SELECT percentile(y, 0.5), median(y), percentile_disc(0.5) WITHIN GROUP (ORDER BY y), percentile_disc(0.5) WITHIN GROUP (ORDER BY y DESC), listagg(g, ',') WITHIN GROUP (ORDER BY k, id), listagg(g, ';') WITHIN GROUP (ORDER BY k DESC NULLS FIRST, id), collect_list(g), sort_array(collect_set(g)), max_by(id, y - id), min_by(id, y - id) FROM t
SELECT listagg(DISTINCT g) WITHIN GROUP (ORDER BY g) FROM t
SELECT id, listagg(g, ',') WITHIN GROUP (ORDER BY id) OVER (PARTITION BY b) FROM t
k = k, k <> k, k - k, k * 0, NOT (k > 1), k > 1 OR k <= 1, k > 1 AND k <= 1, b AND NOT b, b OR NULL, b = true, k = 1 OR k = 2 OR k IS NULL, k IN (2) AND k NOT IN (3, NULL), k & 0, k | 0, k ^ k, x + 0, y * 1, coalesce(k, k), if(true, k, 1 / 0), k IN (i, 2), 2 IN (k, i)
SELECT * FROM (SELECT id, k, row_number() OVER (ORDER BY id) r, sum(k) OVER (PARTITION BY g) total, g FROM t) WHERE r > 2 AND k > 0 AND g = 'a'
SELECT * FROM (SELECT id, explode_outer(arr) v FROM t) WHERE v IS NULL OR v > 2
SELECT * FROM (SELECT id, k FROM t ORDER BY id LIMIT 4) WHERE k > 0
SELECT id, explode(arr) FROM t WHERE id > 1 LIMIT 3
SELECT count(*) FROM t LATERAL VIEW explode(arr) AS v
SELECT * FROM (SELECT g, count(*) c FROM t GROUP BY ROLLUP (g)) WHERE g IS NULL OR g = 'a'
SELECT * FROM (SELECT g, count(*) c FROM t GROUP BY CUBE (g, b)) WHERE g IS NULL
SELECT g, b, count(*) FROM t GROUP BY ROLLUP (g, b) ORDER BY g, b, 3
SELECT g, b, count(DISTINCT k), sum(DISTINCT k) FROM t GROUP BY ROLLUP (g, b)
SELECT x, 'const' c, count(*) FROM t GROUP BY ROLLUP (x, c)
SELECT 1 AS one, count(*) FROM t WHERE id < 0 GROUP BY one
SELECT 1 AS one, count(*) FROM t WHERE id < 0 GROUP BY ALL
SELECT p.g, q.id FROM (SELECT g FROM t GROUP BY g) p JOIN t q ON p.g = q.g ORDER BY p.g, q.id DESC
SELECT p.g, p.c, q.b, count(*) FROM (SELECT g, count(*) c FROM t GROUP BY g) p FULL JOIN t q ON p.g = q.g GROUP BY ALL
SELECT DISTINCT * FROM (SELECT g, count(*) FROM t GROUP BY g UNION ALL SELECT g, count(*) FROM t GROUP BY g)
SELECT p.id, q.k FROM t p LEFT JOIN t q ON p.id = q.k WHERE coalesce(q.k, 0) = 0 OR q.k IN (1, NULL)
SELECT p.id, q.k FROM t p LEFT JOIN t q ON p.id = q.k WHERE hash(q.k) = 42
SELECT p.id, q.k FROM t p LEFT JOIN t q ON p.id = q.k WHERE concat_ws('', q.g) = '' AND NOT isnan(q.x)
SELECT p.id, q.id FROM t p FULL JOIN t q ON p.id = q.k AND q.b AND p.id > 1
SELECT p.id, q.st.a, q.v FROM t p LEFT JOIN (SELECT id, st, coalesce(k, 9) v FROM t WHERE b) q ON p.id = q.id
SELECT p.id, q.id FROM t p LEFT JOIN t q ON p.day BETWEEN q.day - 40 AND q.day + 0 AND p.id <> q.id
SELECT id FROM t WHERE try_cast(num AS INT) IS NOT NULL AND CAST(num AS INT) > 0
SELECT CAST(num AS INT) + 1 FROM t WHERE num RLIKE '^[0-9]{1,5}$'
SELECT * FROM (SELECT CAST(num AS INT) v FROM t WHERE num RLIKE '^[0-9]{1,5}$') WHERE v > 0
SELECT id, 6 / k FROM (SELECT * FROM t WHERE k <> 0) WHERE 6 / k > 1
SELECT g, sum(6 / k) FILTER (WHERE k <> 0), sum(if(k = 0, 0, 6 / k)) FROM t GROUP BY g
SELECT p.id FROM t p JOIN (SELECT * FROM t WHERE size(arr) > 0) q ON p.id = q.arr[0] WHERE q.arr[0] > 1
SELECT id FROM t WHERE CAST(ts AS DATE) = '2024-02-29' OR year(day) = 1 OR day > current_date() + 365000
SELECT id, id, t.id FROM t WHERE id < 3 ORDER BY id
SELECT count(DISTINCT r) > 1, min(r) >= 0 FROM (SELECT rand() r FROM t)
SELECT NULL AS nothing, count(*) FROM t GROUP BY 1 ORDER BY 1
SELECT DISTINCT st, arr, x FROM t
SELECT id FROM t ORDER BY g DESC, -id LIMIT 0

-- Everyday shapes
SELECT g, round(100 * count(*) / sum(count(*)) OVER (), 1) AS share, round(avg(d), 2), sum(d) / sum(k), sum(y * k), CAST(sum(d) AS DOUBLE), avg(d) * 1.1, count(DISTINCT date(ts)) FROM t WHERE k <> 0 AND id < 9 GROUP BY g
SELECT date_trunc('month', ts) AS month, to_date(ts) AS date, count(1) AS count FROM t GROUP BY month, date ORDER BY count DESC, month
SELECT t.*, 1 AS `end` FROM t WHERE t.ts >= '2024-01-01' AND t.day < current_date() - INTERVAL 1 DAY
SELECT CASE WHEN y < 0 THEN 'low' WHEN y BETWEEN 0 AND 3 THEN 'mid' ELSE 'high' END AS band, count(*) FROM t GROUP BY CASE WHEN y < 0 THEN 'low' WHEN y BETWEEN 0 AND 3 THEN 'mid' ELSE 'high' END
SELECT coalesce(g, 'none') g, k > 0 AND 6 / k > 2 AS big, count(*) FROM t GROUP BY coalesce(g, 'none'), k > 0 AND 6 / k > 2
SELECT id, e.key, e.value FROM t LATERAL VIEW explode(from_json(js, 'MAP<STRING, STRING>')) e WHERE id = 1
SELECT id, c0, c1 FROM t LATERAL VIEW json_tuple(js, 'a', 'n') j
SELECT id, datediff(day, lag(day) OVER (PARTITION BY g ORDER BY id)), ts - lag(ts) OVER (ORDER BY id), sum(CASE WHEN b THEN 1 END) OVER (ORDER BY id) FROM t
SELECT concat_ws(',', sort_array(collect_set(g))), array_join(collect_list(k), '+'), map_from_entries(collect_list(struct(id, g))), max(struct(ts, id)).id, size(collect_set(st)), flatten(collect_list(arr)) FROM t
SELECT id FROM t WHERE day IN (SELECT max(day) FROM t) OR ts::date = DATE '2024-02-29' OR id % 2 = 0 AND NOT b
SELECT id, st.* FROM (SELECT id, st FROM t) WHERE st IS NOT NULL
SELECT count(*), count(t.id), count(DISTINCT t.id, t.g), count(*) - count(k), 100.0 * count_if(k IS NULL) / count(*), avg(int(b)) FROM (SELECT * FROM t) t
SELECT p.id, r.id FROM (t p JOIN t q ON p.id = q.k) LEFT JOIN t r ON r.g = q.g
SELECT (SELECT max(id) FROM t) - id, ((SELECT min(id) FROM t) + 1) * 2 FROM t WHERE id IN ((SELECT 1), 2)
md5(concat_ws('|', id, s, d, ts)), sha2(to_json(struct(*)), 256) IS NULL, lower(trim(s)) = '', nvl(length(s), 0) + 1, CAST(floor(y / 10) * 10 AS INT), substr(CAST(day AS STRING), 1, 7), unix_timestamp('2024-01-02 03:04:05'), pmod(hash(id), 4), date_format(from_utc_timestamp(ts, 'America/New_York'), 'HH:mm'), least(k, 1), array_contains(split(s, ','), 'b')

-- Headers
= SELECT 7 / 2, 'text', 1.50, NULL, DATE '2024-01-02', -K, K, t.g, st.a, st.a + 1, m['a'], CAST(k AS STRING), CAST(k + 1 AS DOUBLE), k IS NULL, k <> 1, k IN (1, 2), k > 1 AND b, s LIKE 'a%', s || 'x', CASE WHEN b THEN 1 ELSE 0 END, if(b, 1, 2), upper(s), round(y), substring(s, 2), date_format(day, 'yyyy'), sqrt(y), k BETWEEN 1 AND 2, coalesce(k, 0), transform(arr, v -> v + 1), k DIV 2, split(s, ','), extract(YEAR FROM day), try_cast(num AS INT) FROM t
= SELECT count(*), count(DISTINCT g), sum(d), avg(k) FILTER (WHERE b), max(t.k), median(k), sum(k) / count(*) FROM t
= SELECT row_number() OVER (ORDER BY id), sum(k) OVER (PARTITION BY g), rank() OVER (PARTITION BY g ORDER BY id DESC), sum(k) OVER (ORDER BY id), (SELECT 1) FROM t

-- Estimates, also across the range in which Spark corrects their bias
SELECT approx_count_distinct(g), approx_count_distinct(x), approx_count_distinct(f), approx_count_distinct(d), approx_count_distinct(wide), approx_count_distinct(s), approx_count_distinct(day), approx_count_distinct(ts), approx_count_distinct(arr), approx_count_distinct(st), approx_count_distinct(b), approx_count_distinct(NULL), approx_count_distinct(DISTINCT i) FILTER (WHERE b) FROM t
approx_count_distinct(g) OVER (ORDER BY id), approx_count_distinct(g) OVER (ORDER BY id ROWS 2 PRECEDING), (SELECT approx_count_distinct(u.id) FROM t u WHERE u.g = t.g)
SELECT a.id, approx_count_distinct(b.id + a.id * 10000), approx_count_distinct(string(b.id), 0.1), approx_count_distinct(b.id + a.id, 0.3), approx_count_distinct(b.id, 0.03) FROM range(1, 61) a JOIN range(3600) b ON b.id < a.id * a.id GROUP BY a.id
SELECT approx_count_distinct(id), approx_count_distinct(id, 0.02), approx_count_distinct(string(id)), approx_count_distinct(id / 7) FROM range(50000)
= SELECT approx_count_distinct(id) FROM t WHERE id > 8
! SELECT approx_count_distinct(id, 0.4) FROM t

-- Recursion
WITH RECURSIVE r(node, path) AS (SELECT 1L, array(1L) UNION ALL SELECT id, concat(path, array(id)) FROM r JOIN t ON id IN (2 * node, 2 * node + 1)) SELECT * FROM r
WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 100) SELECT count(*) FROM r
! WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 101) SELECT count(*) FROM r
! WITH RECURSIVE r(n) MAX RECURSION LEVEL 3 AS (SELECT 1 UNION ALL SELECT n + 1 FROM r WHERE n < 4) SELECT count(*) FROM r

-- What DataFusion's own optimizer gets wrong
SELECT a.id, b.id FROM t a JOIN t b ON a.k <=> b.k WHERE a.g = b.g
SELECT a.id, b.id, c.id FROM t a JOIN t b ON a.g <=> b.g JOIN t c ON c.k = b.k
row_number() OVER (ORDER BY id DESC), collect_list(id) OVER (ORDER BY id), listagg(g) OVER (ORDER BY id)
(SELECT count(*) IS NULL FROM t u WHERE u.k = t.k), (SELECT 1 WHERE false) IS NULL, (SELECT max(u.id) FROM t u WHERE u.k < t.k), (SELECT collect_list(u.id) FROM t u WHERE u.id = t.k)
k IN (SELECT k FROM t WHERE id > 3), k NOT IN (SELECT k FROM t WHERE id > 3), (g, k) NOT IN (SELECT g, k FROM t WHERE id > 5), 7 NOT IN (SELECT k FROM t)
SELECT * FROM (SELECT count(*) AS n, 1 AS one FROM t) WHERE one = 2
SELECT count(*), grouping_id() FROM t GROUP BY GROUPING SETS ((), ())
SELECT count(*) FROM t WHERE id > 8 GROUP BY GROUPING SETS (())
SELECT count(*) FROM t WHERE id > 8 GROUP BY GROUPING SETS ((), ())
SELECT id + k, count(*), grouping(k + id) FROM t GROUP BY GROUPING SETS ((id + k), (k + id), ())
SELECT id > k, id & k FROM t GROUP BY GROUPING SETS ((id > k, k & id), (k < id, id & k))
SELECT 1.00 / CAST(3 AS INT), 1.00 / 3, 1.00 / (1 + 2), 1.00 / -(3), 1.00 * int(3), 1.00 + length('abc'), 3 AS a, 1.00 / a, 1.00 / coalesce(3), CAST(1e-30 AS DECIMAL(38, 38)) = 0, CAST(1e-30 AS DECIMAL(38, 38)) = int(0)
SELECT v, from_json(v, 'a INT, _corrupt_record STRING, s STRUCT<p: INT>, r ARRAY<INT>') FROM VALUES ('oops'), ('{"a":1}'), ('{"a":"x","r":[1]}'), ('{"a":1,"s":{"p":true}}'), ('{"a":1,"r":[1,"x"]}'), ('[{"a":1}]'), ('null'), (''), ('7'), ('{"a":1,"_corrupt_record":"own"}'), ('{"a":1'), ('{"a":null,"z":[]}') AS u(v)
! SELECT from_json('{}', '_corrupt_record INT')
! count(*) OVER (ORDER BY n RANGE BETWEEN CURRENT ROW AND 1 FOLLOWING)
SELECT g, last(id) OVER (PARTITION BY g), collect_list(id) OVER (PARTITION BY g) FROM (SELECT * FROM t ORDER BY g, id DESC)

-- Pipes, lateral subqueries and names as text
SELECT * FROM (FROM t one |> JOIN t two USING (id) |> WHERE id < 4 |> SELECT two.id, one.g |> EXTEND id * 2 AS twice |> DROP g)
SELECT * FROM (FROM t |> AGGREGATE count(*) AS n, max(k) AS most GROUP BY g |> SET n = n + 1 |> ORDER BY g |> LIMIT 3)
SELECT id, below FROM t, LATERAL (SELECT count(*) AS below FROM t o WHERE o.k < t.k)
SELECT t.id, o.id FROM t LEFT JOIN LATERAL (SELECT id FROM t i WHERE i.g <=> t.g AND i.id > t.id ORDER BY id LIMIT 1) o
SELECT IDENTIFIER('st.a'), IDENTIFIER('upp' || 'er')(g) FROM IDENTIFIER('t')

-- More groupings
SELECT count(*), min(id) FROM t GROUP BY map_filter(m, (key, value) -> key = 'a')
SELECT 1 + k, count(*) FROM t GROUP BY k + 1 HAVING count(*) - 1
SELECT try_sum(n), try_sum(i), try_sum(d), try_avg(d), try_sum(wide) FROM t WHERE n > 0
SELECT g, regr_count(y, k), regr_slope(y, k), regr_intercept(y, k), regr_r2(y, k), regr_sxx(y, k), regr_avgy(y, k) FROM t GROUP BY g
SELECT window.start, window.end, count(*) FROM t WHERE id <> 6 GROUP BY window(ts, '1 day', '12 hours', '1 hour')
SELECT max_by(id, y, 2), min_by(id, id, 3) FROM t WHERE id <> 8

-- Collations
s COLLATE UTF8_LCASE = 'BANANA', g COLLATE UTF8_LCASE IN ('A', 'C'), s COLLATE UTF8_LCASE < 'B', 'a ' COLLATE UTF8_BINARY_RTRIM = g
SELECT count(*) FROM (SELECT IF(id % 2 = 0, upper(g), g) COLLATE UTF8_LCASE AS c FROM t) GROUP BY c

-- Number patterns, intervals, times of day and seeds
to_char(d, '99G999D99'), to_char(d, 'S0000.000'), to_char(d, '$9999.99PR'), to_char(k, '9MI'), try_to_number(num, 'S99.99'), try_to_number(num, '99')
ts + make_interval(0, k, 0, k, 1, 2, 3.5), day + make_interval(k, 1), CAST(make_interval(k, 14, 1, -2, 25, 0, d) AS STRING)
time_diff('SECOND', TIME'12:00:00', make_time(int(id), 2, 3.5)), time_to_millis(make_time(1, int(id), 0.0015)), CAST(TIME'23:59:59.9' AS DECIMAL(6, 0))
SELECT rand(42), randn(7), rand(-1L)

-- JSON, CSV and XML
SELECT schema_of_json('{"b": [1, 2.5], "a": {"c": null, "d": 12345678901234567890}}'), schema_of_json('[{"a": 1}, {"a": "x", "b": true}]')
to_json(named_struct('ts', ts, 'day', day, 'g', g), map('timestampFormat', 'dd/MM/yyyy', 'ignoreNullFields', 'false')), from_json(js, 'a string, n double, _corrupt_record string')
to_csv(named_struct('id', id, 'g', g, 'd', d, 'b', b, 'day', day)), from_csv(concat(num, ',', g), 'a int, b string, c double')
from_xml(concat('<p n="', id, '"><a>', k, '</a><a>2</a><g> ', g, ' </g></p>'), '_n int, a array<int>, g string')

-- Quick aggregates
SELECT g, max_by(d, k), min_by(y, id), max_by(day, ts), min_by(k, day), sum(IF(b, d, 0)), sum(CASE WHEN k > 0 THEN coalesce(k, 1) END), max(st.a) FROM t WHERE id <> 8 GROUP BY g

-- Theta sketches
SELECT g, theta_sketch_agg(i), theta_sketch_agg(n), theta_sketch_agg(x), theta_sketch_agg(f), theta_sketch_agg(s), theta_sketch_agg(binary(js)), theta_sketch_agg(arr), theta_sketch_agg(CAST(arr AS ARRAY<BIGINT>)) FROM t GROUP BY g
SELECT a, theta_union(a, b), theta_union(a, b, 5), theta_intersection(a, b), theta_difference(a, b), theta_difference(a, a), theta_sketch_estimate(a), theta_sketch_estimate(theta_intersection(a, b)) FROM (SELECT theta_sketch_agg(id, 9) a, theta_sketch_agg(id * 3, 4) b FROM range(20000))
SELECT theta_union_agg(sketch, 6), theta_intersection_agg(sketch) FROM (SELECT theta_sketch_agg(id div 3, 7) sketch FROM range(3000) GROUP BY id % 3)
! SELECT theta_sketch_estimate(X'616263')

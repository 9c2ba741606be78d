# Each type with its edge values, as SQL with ` | ` between them. `only` narrows the engines.
types:
  - {type: tinyint, values: -128 | -1 | 0 | 1 | 2 | 69 | 70 | 127}
  - {type: int unsigned, values: 0 | 255 | 256 | 1901 | 2156 | 20240229 | 4294967295}
  - {type: bigint, values: -9223372036854775808 | 16777217 | 9007199254740993 | 9223372036854775807}
  - {type: bigint unsigned, values: 1 | 9223372036854775808 | 18446744073709551615}
  - {type: "decimal(5,2)", values: -999.99 | -0.5 | -0.4 | 0 | 1 | 2.5 | 127.5 | 999.99}
  - {type: "decimal(4,1) unsigned", values: 0 | 999.9}
  - {type: "decimal(65,0)", values: "1 | 18446744073709551616 | repeat('9', 65) | concat('-', repeat('9', 65))"}
  - {type: "decimal(65,30)", values: "0.000000000000000000000000000001 | 999.995 | concat(repeat('9', 35), '.', repeat('9', 30))"}
  - {type: float, values: 0 | 0.1 | 2.5 | 16777216 | 1234567 | -3.4028234e38 | 1.2e-38}
  - {type: "float(7,2)", values: 0.1 | 12345.67 | -99999.99}
  - {type: float unsigned, values: 0 | 1.5}
  - {type: double, values: 1 | -0.4e0 | 2.5e0 | 3.5e0 | 0.30000000000000004e0 | 9223372036854775808e0 | 1e40 | 1e65 | 1.7976931348623157e308 | 5e-324}
  - {type: "double(9,3)", values: 1.005 | -999999.999}
  - {type: bit(1), values: 0 | 1}
  - {type: bit(8), values: 0 | 49 | 255}
  - {type: bit(64), values: 1 | 256 | 18446744073709551615}
  - {type: year, values: 0 | 1901 | 2024 | 2155}
  - {type: char(4), values: "'' | 'a' | 'A' | ' 1' | '🍐'"}
  - type: varchar(80)
    values: >-
      '' | ' ' | 'a ' | 'a' | 'b,a' | 'é' | 'abcde' | 'abcd  ' | '1' | '0' | '00' | '-1' | '+1.5' | '1e2' | '1e64' | '1e99' | '1e308' | '1e309'
      | '12x' | '0x1F' | '256' | concat('1', char(10)) | repeat('9', 65) | repeat('9', 66) | concat(repeat('0', 70), '7') | 'true' | 'null' | '{"a": 1.0}' | '{a'
      | '2024-02-29' | '2023-02-29' | '0000-00-00' | '2024-00-10' | '0000-02-29' | '2024-02-29t10:00:00' | '2024-02-29 23:59:59.9999995' | '9999-12-31 23:59:59.9'
      | '2024-03-31 02:30:00' | '10:00' | '838:59:59.9' | '-00:00:01.5' | '25:61:00' | '::1' | '10.0.0.1'
      | '123e4567-e89b-12d3-a456-426614174000' | 'POINT(1 2)' | '[1, 2]'
  - {type: varchar(4) collate utf8mb4_bin, values: "'a' | 'A' | 'a ' | '🍐' | concat('a', char(0))"}
  - {type: varchar(12) character set latin1, only: [mysql, mariadb], values: "'é' | '€' | '1' | '2024-01-01' | '\"é\"'"}
  - {type: varchar(12) character set utf8mb3, only: [mysql, mariadb], values: "'é' | '中'"}
  - {type: varchar(12) character set utf16, only: [mysql, mariadb], values: "'a' | '🍐' | '12' | '2024-01-01' | '10:00:00' | '[1]'"}
  - {type: varchar(12) character set gbk, only: [mysql], values: "'中' | 'a'"}
  - {type: tinytext, values: "'a' | repeat('é', 127) | repeat('x', 255)"}
  - {type: longtext, values: "'1' | repeat('é', 128)"}
  - {type: binary(4), values: "'' | 'a' | '1234' | x'ff'"}
  - {type: varbinary(20), values: "'' | 'a' | 'a ' | '1' | 'é' | '🍐' | x'61ff62' | x'eda080' | x'00' | '2024-01-01' | '10:00:00' | '[1]' | '0123456789abcdef'"}
  - {type: blob, values: "x'c3' | repeat('x', 256) | x'000000000101000000000000000000f03f0000000000000040'"}
  - {type: date, values: "'0000-00-00' | '2024-00-10' | '0001-01-01' | '1970-01-01' | '2024-02-29' | '9999-12-31'"}
  - {type: time, values: "'-838:59:59' | '00:00:00' | '10:00:00' | '838:59:59'"}
  - {type: time(6), values: "'-00:00:00.5' | '23:59:59.999999' | '838:59:58.999999'"}
  - {type: datetime, values: "'0000-00-00' | '1000-01-01' | '2024-03-31 02:30:00' | '2024-10-27 02:30:00' | '2038-01-20' | '9999-12-31 23:59:59'"}
  - {type: datetime(6), values: "'2024-00-10 10:00:00.5' | '2024-02-29 23:59:59.999999' | '2024-03-31 01:59:59.7' | '2024-06-01 10:00:00.123456' | '9999-12-31 23:59:59.999999'"}
  - {type: timestamp, values: "'0000-00-00' | '1970-01-01 00:00:01' | '2024-10-27 00:30:00' | '2024-10-27 01:30:00' | '2038-01-19 03:14:07'"}
  - {type: timestamp(3), values: "'2024-06-01 10:00:00.5' | '2024-03-31 00:59:59.7' | '2024-10-27 00:59:59.7' | '2024-10-27 01:30:00.4' | '2038-01-19 03:14:07.999'"}
  - {type: "enum('a','b','2','1','')", values: "'a' | '2' | 4 | ''"}
  - {type: "enum('A','🍐','é') collate utf8mb4_bin", values: "'A' | '🍐' | 'é'"}
  - {type: "set('a','b','1')", values: "'' | 'a' | 'a,b' | 4"}
  - {type: "set('b','🍐','a') collate utf8mb4_bin", values: "'b,a' | '🍐' | '🍐,a'"}
  - type: json
    values: >-
      'null' | 'true' | '1' | '1.0' | '1.5' | '"1"' | '"a"' | '"2024-01-01"' | '{"v": 1}' | '{"v": 1.0}' | '[1, 2]' | '18446744073709551615' | '"🍐"'
  - {type: geometry, values: "st_geomfromtext('POINT(1 2)') | st_geomfromtext('LINESTRING(0 0, 1 1)')"}
  - {type: point, values: "st_geomfromtext('POINT(1 2)') | st_geomfromtext('POINT(1 3)')"}
  - {type: uuid, only: [mariadb], values: "'123e4567-e89b-12d3-a456-426614174000' | '00000000-0000-0000-0000-000000000000'"}
  - {type: inet6, only: [mariadb], values: "'::1' | '::ffff:10.0.0.1'"}
  - {type: inet4, only: [mariadb], values: "'10.0.0.1' | '0.0.0.0'"}
  - {type: vector(2), only: [oceanbase], values: "'[1, 2]' | '[0.1, 1234567]' | '[0.1, 1234568]'"}
  - {type: array(int), only: [oceanbase], values: "'[1, 2]' | '[]'"}

# Where rowsync deliberately differs from a plain assignment: patterns of the two types, and what it assigns instead.
differences:
  # A BIT is a number, and only bytes are copied into it or out of it as bytes.
  - {from: ^(char|varchar|.*text|enum|set|json|date|time|uuid|inet|decimal), to: ^bit, assigns: "CAST(CAST($v AS CHAR) AS DECIMAL(65))"}
  - {from: ^(float|double), to: ^bit, assigns: "IF($v = 9223372036854775808, 1 << 63, CAST(ROUND($v) AS UNSIGNED))"}
  - {from: ^bit, to: ^(char|varchar|.*text|enum|set|json), assigns: "CAST($v + 0 AS CHAR)"}
  - {from: ^bit, to: binary|blob, assigns: CAST($v AS BINARY)}
  # A float's text has all the digits that it needs, and a year's has four.
  - from: ^float( unsigned)?$
    to: &texts ^(char|varchar|.*text|.*binary|blob|enum|set|json)
    assigns: IF(CAST(CAST($v AS CHAR) AS FLOAT) = $v, CONCAT($v), CONCAT($v + 0e0))
  - {from: "^float.7", to: *texts, assigns: "CONCAT(CAST($v AS DECIMAL(20, 2)))"}
  - {from: ^(double|year), to: *texts, assigns: CONCAT($v)}
  # A member is its text, never its position, and so is a JSON number.
  - {from: ^(enum|set|json|.*int|decimal), to: ^(enum|set|json), assigns: CAST($v AS CHAR)}
  - {from: ^(enum|set), to: ^(.*int|decimal|float|double|year), assigns: CAST($v AS CHAR)}
  - {from: ^json, to: ^decimal, assigns: CAST($v AS CHAR)}
  - {from: ^decimal, to: ^year, only: [oceanbase], assigns: CAST(ROUND($v) AS SIGNED)}
  # A number is rounded before its range is tested.
  - {from: ^(decimal|float|double), to: (int unsigned|year)$, assigns: ROUND($v)}
  - {from: ^varchar.80, to: ^year, assigns: ROUND($v + 0)}
  - {from: ^float$, to: "^float.7", assigns: $v + 0e0}
  # Bytes are read as UTF-8, and never as a geometry.
  - {from: ^(binary|varbinary|blob), to: ^(varchar.*character set|json), assigns: CONVERT($v USING utf8mb4)}
  - {from: ^(binary|varbinary|blob), to: ^(geometry|point), needs: "false"}
  - {from: ^varbinary, to: ^(char|varchar|.*text), needs: "$v <> x'eda080'"}
  # A time is cut to its day, never rounded to the next. Text names a real day, in either case.
  - {from: ^(datetime|timestamp), to: ^date$, assigns: "LEFT($v, 10)"}
  - {from: ^varchar.80, to: ^date$, assigns: "LEFT($v, 10)"}
  - {from: ^varchar.80, to: ^(date|timestamp), assigns: UPPER($v), needs: $v <> '2024-00-10'}
  - {from: ^datetime, to: ^time(.6.)?$, assigns: "SUBSTR($v, 12)"}
  # By hand, an instant can move by an hour when its precision changes.
  - from: ^timestamp
    to: ^timestamp$
    only: [mysql]
    assigns: IF($v = 0, $v, CONCAT(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL ROUND(UNIX_TIMESTAMP($v)) SECOND, '+00:00'))
  - from: ^timestamp
    to: ^timestamp
    only: [mysql]
    assigns: IF($v = 0, $v, CONCAT(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP($v) SECOND, '+00:00'))
  # OceanBase rounds by way of a float.
  - {from: ^decimal, to: ^float.7, only: [oceanbase], assigns: "ROUND($v + 0e0, 2)"}
  # A collection goes only into its own type, because a cast can cut or round its members.
  - {from: ^array, to: ^vector, needs: "false"}
  - {from: ^vector, to: ^array, needs: "false"}

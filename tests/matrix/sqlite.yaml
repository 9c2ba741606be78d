# See mysql.yaml. Any column can hold any value here, so some hold values of other types.
types:
  - {type: integer, values: "-9223372036854775808 | 0 | 1 | 9007199254740993 | 9223372036854775807 | 1.5 | 'a'"}
  - {type: tinyint, values: 1 | 127 | 300}
  - {type: unsigned big int, values: 1 | -1}
  - {type: "decimal(5,2)", values: 1 | 1.005 | -999.99 | 1000}
  - {type: numeric, values: "1 | 2.5 | 1e19 | 'a'"}
  - {type: real, values: 1 | 0.30000000000000004 | 2.5 | 1.7976931348623157e308 | 9e999}
  - {type: double precision, values: 0.1 | 1e15}
  - {type: floating point, values: 1 | 1.5}
  - {type: float8, values: 0.1}
  - {type: boolean, values: "0 | 1 | 'true'"}
  - {type: char(4), values: "'' | 'a' | 'a '"}
  - {type: varchar(4) collate nocase, values: "'a' | 'A' | 'abcde'"}
  - {type: native character(70), values: "'1' | '01' | '1.0' | 'a'"}
  - {type: string, values: "'a' | '01' | 1.5"}
  - type: text
    values: >-
      '' | '1' | '01' | ' 1' | '1.0' | '1.5' | '1e2' | '12x' | '9223372036854775808' | '🍐' | '{"a": 1}' | '2024-02-29' | '2023-02-29'
      | '2024-02-29 10:00:00.5' | '10:00' | '25:00:00' | 'now'
  - {type: blob, values: "x'' | x'31' | x'61ff62' | 'a' | '1' | 1"}
  - {type: varbinary(4), values: "x'31' | x'3132333435' | '1'"}
  - {type: bytea, values: "x'61'"}
  - {type: "", values: "1 | 1.5 | '1' | x'31' | 'a' | 'A'"}
  - {type: date, values: "'2024-02-29' | '2024-02-29 10:00:00' | 'soon'"}
  - {type: datetime, values: "'2024-02-29 10:00:00' | '2024-02-29T10:00:00Z' | 1709200800 | 2460369.5"}
  - {type: timestamp, values: "'2024-02-29 10:00:00.123'"}
  - {type: time, values: "'10:00:00'"}
  - {type: year, values: "2024"}
  - {type: json, values: "'{\"a\": 1}' | '1' | '1.0'"}
  - {type: uuid, values: "'123e4567-e89b-12d3-a456-426614174000' | x'00'"}
  - {type: money, values: "1.5 | '1.50' | 'a'"}

# SQLite takes anything. rowsync keeps to what the type declares.
differences:
  - {from: "", to: ^(integer|tinyint|year|decimal|numeric|real|double|float8), needs: "$v = CAST($v AS NUMERIC)"}
  - from: ""
    to: ^(integer|tinyint|year)$
    assigns: CASE WHEN $v = CAST($v AS INTEGER) THEN $v ELSE round($v) END
    needs: $v + 0 BETWEEN -9223372036854775808 AND 9223372036854775807
  - {from: ^integer, to: ^integer, needs: "typeof($v) = 'integer'"}
  - {from: "", to: ^tinyint, needs: round($v) BETWEEN -128 AND 127}
  - {from: "", to: ^year, needs: round($v) BETWEEN -32768 AND 32767}
  - {from: "", to: ^(char|varchar|text|string|time$), assigns: CAST($v AS text)}
  - {from: "", to: ^(char|varchar), needs: length(CAST($v AS text)) <= 4 OR typeof($v) = 'text' AND length(rtrim($v)) <= 4}
  - {from: "", to: ^varbinary, needs: length(CAST($v AS blob)) <= 4}
  - {from: ^date$, to: ^date$, assigns: $v}
  - {from: "", to: ^date$, assigns: "substr($v, 1, 10)"}
  - {from: "", to: ^(date|timestamp), needs: "date($v) IS NOT NULL AND date(substr($v, 1, 10), '+0 days') = substr($v, 1, 10)"}
  - {from: "", to: ^time$, needs: "$v LIKE '%:%' AND time($v) IS NOT NULL"}

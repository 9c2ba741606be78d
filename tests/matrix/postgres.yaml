# See mysql.yaml.
before: >-
  create type mood as enum ('a', 'b', '1');
  create domain positive as int check (value > 0);
  create domain code as varchar(3);
  create type pair as (a int, b text)
types:
  - {type: smallint, values: -32768 | 0 | 1 | 2 | 32767}
  - {type: integer, values: -2147483648 | 16777217 | 20240229 | 2147483647}
  - {type: bigint, values: -9223372036854775808 | 9007199254740993 | 9223372036854775807}
  - {type: "numeric(5,2)", values: "-999.99 | -0.5 | 1 | 2.5 | 999.99 | 'NaN'"}
  - {type: "numeric(3,-2)", values: 100 | 99900}
  - {type: "numeric(2,4)", values: 0.0099 | 0}
  - {type: numeric, values: "1.0 | 1.00 | 999.995 | 32767.5 | 99950 | 1e-50 | 1e40 | 1e400 | 1e-400 | 'NaN' | 'Infinity' | '-Infinity'"}
  - {type: real, values: "0 | 0.1 | 2.5 | 1234567 | 2147483648 | 3.4028235e38 | 1e-45 | 'NaN' | 'Infinity'"}
  - type: double precision
    values: "2.5 | 3.5 | 0.30000000000000004 | 9007199254740992 | 9223372036854775808 | 1e-50 | 1.7976931348623157e308 | 'NaN' | '-Infinity'"
  - {type: money, values: 1.5 | -92233720368547758.08}
  - {type: boolean, values: true | false}
  - {type: bit(1), values: "'0' | '1'"}
  - {type: bit(4), values: "'0010'"}
  - {type: bit varying(3), values: "'' | '1' | '101'"}
  - {type: character(4), values: "'' | 'a' | ' 1' | '🍐'"}
  - {type: character varying(4), values: "'a' | 'A' | 'a ' | 'é'"}
  - type: text
    values: >-
      '' | 'abcde' | 'abcd  ' | '1' | '-1' | '+1.5' | '1e2' | '1e308' | '1e309' | '1e-400' | '12x' | E'1\n' | 'NaN' | 'Infinity' | '-inf' | 'infinity' | 'yes'
      | '{"a": 1.0}' | '{a' | '"\u0000"' | '\x61' | '2024-02-29' | '2023-02-29' | '0000-01-01' | '2024-02-29 23:59:59.9999995'
      | '9999-12-31 23:59:59.9' | '2024-03-31 02:30:00' | '10:00' | '24:00:00' | '25:00:00' | '1 day' | '::1' | '10.0.0.1/8' | '{1,2}'
      | '123e4567-e89b-12d3-a456-426614174000' | '(1,2)' | '[1,3)' | '<a/>'
  - {type: bytea, values: "'' | 'a' | '1' | '\\x61ff62' | '\\x00'"}
  - {type: date, values: "'0001-01-01' | '0044-03-15 BC' | '2024-02-29' | '5874897-12-31' | 'infinity'"}
  - {type: time(0), values: "'00:00' | '24:00'"}
  - {type: time, values: "'23:59:59.999999' | '10:00:00.4'"}
  - {type: time with time zone, values: "'10:00+02' | '09:00+01'"}
  - {type: timestamp(0), values: "'2024-03-31 02:30:00' | '2024-10-27 02:30:00' | '-infinity'"}
  - {type: timestamp, values: "'2024-02-29 23:59:59.999999' | '294276-12-31 23:59:59.999999' | '4714-11-24 00:00:00 BC'"}
  - {type: timestamp(0) with time zone, values: "'2024-10-27 00:30:00Z' | '2024-10-27 01:30:00Z' | 'infinity'"}
  - {type: timestamp with time zone, values: "'2024-10-27 00:59:59.7Z' | '1800-01-01Z' | '294276-12-31 23:59:59.999999Z'"}
  - {type: interval, values: "'1 day' | '24 hours' | '1 mon' | '30 days' | '10:00:00.5' | '-1 hour'"}
  - {type: interval second(0), values: "'1 second'"}
  - {type: mood, values: "'a' | '1'"}
  - {type: positive, values: 1 | 40000}
  - {type: code, values: "'a' | '12'"}
  - {type: json, values: "'null' | '1' | '\"a\"' | '{\"v\":1}' | '{\"v\": 1}' | 'true'"}
  - {type: jsonb, values: "'null' | '1' | '1.0' | '1.5' | '\"1\"' | '{\"v\": 1}' | '[1, 2]' | 'true'"}
  - {type: xml, values: "'<a/>' | '1'"}
  - {type: uuid, values: "'123e4567-e89b-12d3-a456-426614174000'"}
  - {type: inet, values: "'::1' | '10.0.0.1' | '10.0.0.1/8'"}
  - {type: cidr, values: "'10.0.0.0/8'"}
  - {type: "integer[]", values: "'{}' | '{1,2}' | '{NULL}' | '[0:1]={1,2}'"}
  - {type: "numeric(3,1)[]", values: "'{1.5}' | '{1}'"}
  - {type: "character varying(2)[]", values: "'{a}' | '{1}'"}
  - {type: "text[]", values: "'{abc}' | '{1.55}'"}
  - {type: point, values: "'(1,2)' | '(1,2.0000001)'"}
  - {type: box, values: "'(0,0),(1,2)' | '(0,0),(2,1)'"}
  - {type: int4range, values: "'[1,3)' | 'empty'"}
  - {type: pair, values: "'(1,a)' | '(,)'"}

differences:
  # Text that is a number is rounded, as a number is.
  - {from: ^(text|character|json|xml), to: ^(smallint|integer|bigint|positive)$, assigns: "$v::text::numeric"}
  - {from: ^boolean, to: ^(smallint|integer|bigint|positive|real|double precision|numeric(\(.*\))?)$, assigns: "$v::int"}
  # Text gives its own bytes. It is not read as escapes.
  - {from: ^(text|character|code|json|boolean|inet), to: ^bytea, assigns: "convert_to($v::text, 'UTF8')"}
  - {from: "^(pair|bit|.*])", to: ^bytea, assigns: "convert_to($v::text, 'UTF8')"}
  # A cast gives other text than the type's own output does.
  - {from: ^(boolean|character\(|inet), to: ^(json|xml|mood|bit varying), assigns: "$v::text"}
  - {from: ^(text|timestamp(\(0\))?)$, to: ^timestamp.* with, needs: "$v::text !~ '^2024-03-31 02'"}
  # A day's end stays its end.
  - {from: ^interval, to: "^time(.0.)?$", assigns: "$v::text::time"}

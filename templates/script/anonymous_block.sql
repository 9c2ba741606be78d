{# One PL block is atomic by itself, whatever the client does after an error. #}
{% from "script/block_body" import block_body %}
{% set names = settings | map(attribute=0) | list %}
{% set block %}
DECLARE
{{ block_body(before, body, after, transaction, note) }}
END;
{% endset %}
{{ note("Borrow the session") }}
{{ send("SET " ~ names | each("@rowsync_old<n> = @@<item>") | commas(4)) }}
{{ send("SET " ~ settings | map("join", " = ") | list | commas(4)) }}
{% if gated %}
SET NAMES utf8mb4;
DELIMITER //
{{ block }}
//
DELIMITER ;
{% else %}
{{ send(block) }}
{% endif %}
{{ note("Give the session back") }}
{{ send("SET " ~ names | each("<item> = @rowsync_old<n>") | commas(4)) }}

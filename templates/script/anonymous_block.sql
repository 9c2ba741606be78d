{# One PL block is atomic by itself, whatever the client does after an error. #}
{% from "script/block_body" import block_body %}
{% set names = settings | map(attribute=0) | list %}
{{ note("Borrow the session") }}
SET {{ names | numbered("@rowsync_old<2> = @@<1>") | commas(4) }}{{ end }}
SET {{ settings | map("join", " = ") | list | commas(4) }}{{ end }}
{% if gated %}
SET NAMES utf8mb4{{ end }}
DELIMITER //
{% endif %}
DECLARE
{{ block_body(before, body, after, transaction, note) }}
END;{{ "\n//\nDELIMITER ;" if gated else end }}
{{ note("Give the session back") }}
SET {{ names | numbered("<1> = @rowsync_old<2>") | commas(4) }}{{ end }}

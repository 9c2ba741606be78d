{% from "script/block_body" import block_body %}
SET NAMES utf8mb4;
DELIMITER //
CREATE OR REPLACE PROCEDURE {{ name }}{{ "(" ~ parameters | each("rowsync_<item> IN " ~ parameter_type) | join(", ") ~ ")" if parameters else "" }}
AUTHID CURRENT_USER AS
{{ block_body(before, body, after, transaction, note) }}
END;
//
DELIMITER ;

// Reads a JSON list of statements, and prints those that OceanBase's Oracle grammar rejects.
const { SQLDocument, SQLType } = require("@oceanbase-odc/ob-parser-js");

function complaint(text) {
  try {
    const [statement] = new SQLDocument({ text, type: SQLType.Oracle, delimiter: "$$$" }).statements;
    return statement.parse()?.result?.error;
  } catch (error) {
    return error;
  }
}

const print = console.log;
console.log = console.error;
const statements = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
print(JSON.stringify(statements.flatMap((text) => [complaint(text)].filter(Boolean).map((error) => `${error.message ?? JSON.stringify(error)}\n${text}`))));

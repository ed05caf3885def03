// Answers the questions of tests/system/clients/forms.py about base 32 and TypeIDs.

import { readFileSync } from "node:fs";
import { OncelyError, parseBase32, toBase32, TypeId } from "../src/index.js";

const describe = (id: TypeId) => [String(id), id.prefix, id.uuid, id.time?.getTime()].join(",");

function answer([question, first = "", second = ""]: string[]): string {
  switch (question) {
    case "to_base32":
      return toBase32(first);
    case "parse_base32":
      return String(parseBase32(first));
    case "mint":
      return describe(TypeId.generate(first));
    case "parse":
      return describe(TypeId.parse(first));
    case "join":
      return describe(new TypeId(first, second));
    default:
      throw new Error(`there is no question "${question}"`);
  }
}

for (const question of readFileSync(0, "utf8").split("\x1e")) {
  try {
    console.log(answer(question.split("\x1f")));
  } catch (error) {
    if (!(error instanceof OncelyError)) throw error;
    console.log(`error ${error.code} ${error.message}`);
  }
}

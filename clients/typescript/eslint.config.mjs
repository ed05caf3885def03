import { fileURLToPath } from "node:url";
import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

const project = fileURLToPath(new URL("tsconfig.json", import.meta.url));
const test = { from: "package", package: "node:test", name: "test" };

export default defineConfig(js.configs.recommended, ts.configs.recommendedTypeChecked, {
  languageOptions: { parserOptions: { project } },
  rules: {
    "no-undef": "off", // tsc checks the names, in JavaScript files too.
    "@typescript-eslint/no-floating-promises": ["error", { allowForKnownSafeCalls: [test] }],
  },
});

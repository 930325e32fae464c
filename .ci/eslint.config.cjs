const js = require("@eslint/js");
const globals = require("globals");

module.exports = [
  js.configs.recommended,
  { files: ["reviewer/web/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["sandbox/**/*.js"], languageOptions: { globals: globals.nodeBuiltin } },
];

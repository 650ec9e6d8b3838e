import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "write"];

export default [
  js.configs.recommended,
  {
    // Houdini's browser is Chromium 87, which has ES2021 and nothing later.
    languageOptions: { ecmaVersion: 2021, sourceType: "script" },
    rules: {
      // The files share one scope, whose names tsc checks.
      "no-undef": "off",
      "no-unused-vars": ["error", { vars: "local" }],
      eqeqeq: ["error", "always", { null: "ignore" }],
      "no-eval": "error",
      "no-var": "error",
      "no-restricted-globals": ["error", "structuredClone", "reportError"],
      "no-restricted-properties": [
        "error",
        ...markup.map((property) => ({ property, message: "Text enters the page only as text." })),
      ],
    },
  },
];

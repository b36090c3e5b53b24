import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  build: { target: "es2023", reportCompressedSize: false, modulePreload: { polyfill: false } },
});

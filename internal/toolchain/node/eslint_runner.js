// Runs a repository's own eslint. It reads a runnerRequest from standard input, and writes a runnerResponse to its outputFile.
const fs = require("fs");
const path = require("path");
const modules = require("module");

modules.enableCompileCache?.();

const [eslintDir, configFormat] = process.argv.splice(1);
const isFlat = configFormat === "flat";
const requireFromESLint = modules.createRequire(path.join(fs.realpathSync(eslintDir), "package.json"));
const api = requireFromESLint(fs.realpathSync(eslintDir));

// The rules of these plugins read only their own file, unless the parser provides type information.
const fileLocalRule = /^(@typescript-eslint|@stylistic(\/\w+)?|react|react-hooks|react-refresh|jsx-a11y|promise|regexp|security|simple-import-sort|unused-imports)\/[^/]+$/;

function hasOnlyFileLocalRules(config) {
  const options = (isFlat ? config.languageOptions?.parserOptions : config.parserOptions) ?? {};
  const parser = isFlat ? config.languageOptions?.parser?.meta?.name : config.parser;
  const usesTypes = options.project || options.projectService || options.programs || options.EXPERIMENTAL_useProjectService;
  return !usesTypes && !config.processor && (!parser || /espree|typescript-eslint/.test(parser)) &&
    Object.entries(config.rules ?? {}).every(([name, setting]) =>
      [0, "off"].includes([setting].flat()[0]) || !name.includes("/") || fileLocalRule.test(name));
}

// An eslintrc configuration accepts any file, including one with an extension that its parser does not support.
function canParse({ parser, parserOptions }, extension) {
  if (/^[cm]?js$/.test(extension)) return true;
  if (extension === "jsx") return parser || parserOptions?.ecmaFeatures?.jsx;
  return /ts/.test(extension) ? parser : parser?.includes(`${extension}-eslint-parser`);
}

async function loadESLintClass() {
  const version = api.ESLint?.version ?? api.Linter.version;
  if (!api.ESLint) throw new Error(`eslint ${version} is too old: 7 or newer is needed`);
  if (!isFlat && parseInt(version) >= 10) {
    throw new Error(`eslint ${version} does not read .eslintrc files: move the rules to eslint.config.js`);
  }
  if (api.loadESLint) return api.loadESLint({ useFlatConfig: isFlat });
  return isFlat ? requireFromESLint("./lib/unsupported-api.js").FlatESLint : api.ESLint;
}

// If process.argv names eslint's executable, typescript-eslint builds its program once, from the files on disk.
// Text that differs from its file, as in each pass of a fix, requires the slower incremental mode.
function selectParserMode({ appliesFixes, files, baseFiles, importers }) {
  if (appliesFixes || [files, baseFiles, importers].flat().some((file) => file.text !== null)) {
    process.env.TSESTREE_SINGLE_RUN = "false";
  } else {
    process.argv.push(path.join(eslintDir, "bin", "eslint.js"));
  }
}

async function main() {
  const ESLint = await loadESLintClass();
  const chunks = [];
  for await (const chunk of process.stdin) chunks.push(chunk);
  const request = JSON.parse(Buffer.concat(chunks));
  selectParserMode(request);
  process.chdir(request.workingDir);
  process.env.PWD = request.workingDir;
  const eslint = new ESLint({ cwd: request.workingDir, fix: request.appliesFixes });
  const ignoreSources = [eslint, ...(request.outerIgnoreDirs ?? []).map((cwd) => new ESLint({ cwd }))];

  // Returns undefined for an ignored file.
  async function resolveConfig(file) {
    for (const instance of ignoreSources) if (await instance.isPathIgnored(file.path)) return undefined;
    const config = await eslint.calculateConfigForFile(file.path);
    return isFlat || canParse(config, path.extname(file.path).slice(1)) ? config : undefined;
  }

  // Returns undefined if a file needs a full snapshot. deadline is in seconds of process uptime.
  async function lintFiles(files, deadline = Infinity) {
    const results = [];
    for (const file of files) {
      if (process.uptime() > deadline) break;
      const config = await resolveConfig(file);
      const isFileLocal = !config || hasOnlyFileLocalRules(config);
      if (request.isPartial && !isFileLocal) return undefined;
      const text = config && (file.text ?? fs.readFileSync(file.path, "utf8"));
      const [result] = config ? await eslint.lintText(text, { filePath: file.path }) : [];
      results.push({ isFileLocal, isIgnored: !config, messages: result?.messages ?? [], output: result?.output });
    }
    return results;
  }

  const files = await lintFiles(request.files);
  const baseFiles = files?.some((file) => file.messages.length > 0) ? await lintFiles(request.baseFiles) : [];
  // The importers are speculative, so an error is left to the run that requests them.
  const deadline = request.limitsImporterTime ? process.uptime() * 1.05 : Infinity;
  const importers = files?.some((file) => !file.isFileLocal) ? await lintFiles(request.importers, deadline).catch(() => []) : [];
  fs.writeFileSync(request.outputFile, JSON.stringify({ files, baseFiles, importers }));
}

main().then(() => process.exit(0), (error) => {
  fs.writeSync(2, `${error?.message ?? error}\n`);
  process.exit(2);
});

// Every `NAME.main.ts` is an entry point and becomes `dist/NAME.js` (`dist/webviews/NAME.js` for a page).
import { build } from 'esbuild';
import { copyFileSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';

const entryPoints = (...folders) =>
  folders.flatMap((folder) =>
    readdirSync(folder, { recursive: true })
      .filter((file) => file.endsWith('.main.ts'))
      .map((file) => ({ in: join(folder, file), out: basename(file, '.main.ts') })),
  );

/** `import('./NAME.main')` loads that bundle when it is needed, which keeps one CLI call quick. */
const lazyBundles = {
  name: 'lazy-bundles',
  setup(bundler) {
    bundler.onResolve({ filter: /\.main$/ }, ({ path, kind }) =>
      kind === 'dynamic-import' ? { path: `./${basename(path, '.main')}.js`, external: true } : undefined,
    );
  },
};

/** Large, and not always needed. Each becomes `dist/lib/NAME.js`. */
const libraries = [
  'graphql',
  'jose',
  'sql.js',
  'ssh2',
  'tough-cookie',
  'unbash',
  'undici',
  'vscode-languageserver',
  'ws',
  'yaml',
];

/** Stands in for a library, and loads it when one of its exports is first used. That keeps a broker small. */
const lazyLibraries = {
  name: 'lazy-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: /^\w|^\.\/lib\// }, ({ path, namespace }) => {
      if (namespace === 'lazy') return { path, external: true };
      return libraries.includes(path) ? { path, namespace: 'lazy' } : undefined;
    });
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, async ({ path }) => ({
      contents: `let library;
        const load = () => (library ??= require('./lib/${path}.js').library);
        Object.defineProperty(exports, '__esModule', { value: true });
        for (const name of ${JSON.stringify(Object.keys(await import(path)).filter((name) => name !== '__esModule'))})
          Object.defineProperty(exports, name, { enumerable: true, get: () => load()[name] });`,
    }));
  },
};

const common = { bundle: true, logLevel: 'warning', minifyWhitespace: true, minifySyntax: true };
const forNode = {
  ...common,
  platform: 'node',
  target: 'node20',
  supported: { 'dynamic-import': false },
  external: ['vscode', 'koffi', 'keytar', 'cpu-features', '*.node', 'bufferutil', 'utf-8-validate'],
};

await Promise.all([
  ...libraries.map((name) =>
    build({
      ...forNode,
      stdin: { contents: `export * as library from '${name}';`, resolveDir: '.' },
      outfile: `dist/lib/${name}.js`,
    }),
  ),
  build({
    ...forNode,
    entryPoints: entryPoints('server/src', 'client/src'),
    outdir: 'dist',
    plugins: [lazyBundles, lazyLibraries],
  }),
  build({
    ...common,
    entryPoints: entryPoints('webviews/src'),
    outdir: 'dist/webviews',
    target: 'es2022',
    loader: { '.ttf': 'file' },
  }),
]);

// V8 keeps a program's text, at two bytes a character if any needs that. esbuild escapes all but those in patterns.
const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
writeFileSync('dist/broker.js', readFileSync('dist/broker.js', 'utf8').replace(/[\u0100-\uffff]/g, escaped));

mkdirSync('dist/webviews', { recursive: true });
copyFileSync('node_modules/sql.js/dist/sql-wasm.wasm', 'dist/sql-wasm.wasm');
for (const file of ['codicon.css', 'codicon.ttf']) {
  copyFileSync(`node_modules/@vscode/codicons/dist/${file}`, `dist/webviews/${file}`);
}

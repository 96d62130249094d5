import * as vscode from 'vscode';
import type * as z from 'zod';

interface PageOptions<FromPage> {
  /** Its script is built from `NAME.main.ts`, and its view type is `curfew.NAME`. */
  name: string;
  title: string;
  /** The custom element that makes up the body. */
  element: string;
  /** What the page may send. Anything else is dropped. */
  messages: z.ZodType<FromPage>;
  /** The tab that VS Code has brought back after a reload, to use in place of a new one. */
  restored?: vscode.WebviewPanel;
  onMessage: (message: FromPage) => void;
  /** The page has loaded and listens: send it what it shows. */
  onReady: () => void;
}

/** An editor tab that shows one of the pages in dist/webviews, and can load nothing from elsewhere. */
export class Page<ToPage, FromPage> {
  readonly panel: vscode.WebviewPanel;
  private open = true;

  constructor(extension: vscode.Uri, options: PageOptions<FromPage>) {
    const folder = vscode.Uri.joinPath(extension, 'dist', 'webviews');
    this.panel =
      options.restored ??
      vscode.window.createWebviewPanel(`curfew.${options.name}`, options.title, vscode.ViewColumn.Active, {
        retainContextWhenHidden: true,
      });
    // A restored tab remembers the folder of whichever version made it.
    this.panel.webview.options = { enableScripts: true, enableForms: false, localResourceRoots: [folder] };
    this.panel.iconPath = {
      light: vscode.Uri.joinPath(extension, 'media', 'tab-light.svg'),
      dark: vscode.Uri.joinPath(extension, 'media', 'tab-dark.svg'),
    };
    this.panel.onDidDispose(() => (this.open = false));
    this.panel.webview.onDidReceiveMessage((message: unknown) => {
      if (message === 'ready') {
        options.onReady();
        return;
      }
      const parsed = options.messages.safeParse(message);
      if (parsed.success) options.onMessage(parsed.data);
    });
    this.panel.webview.html = shell(this.panel.webview, folder, options);
  }

  /** Does nothing once the tab is closed. */
  post(message: ToPage): void {
    if (this.open) void this.panel.webview.postMessage(message);
  }
}

/** Holds no text from outside: a page gets that by message. */
function shell(webview: vscode.Webview, folder: vscode.Uri, page: { name: string; element: string }): string {
  const nonce = crypto.randomUUID();
  const address = (file: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, file)).toString();
  const policy = [
    "default-src 'none'",
    `script-src 'nonce-${nonce}'`,
    `style-src ${webview.cspSource}`,
    `font-src ${webview.cspSource}`,
    "base-uri 'none'",
    "form-action 'none'",
  ];
  return `<!doctype html>
<html lang="en">
  <head>
    <meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="${policy.join('; ')}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Curfew</title>
    <link id="vscode-codicon-stylesheet" rel="stylesheet" href="${address('codicon.css')}">
  </head>
  <body>
    <${page.element}></${page.element}>
    <script nonce="${nonce}" src="${address(`${page.name}.js`)}"></script>
  </body>
</html>`;
}

import * as vscode from 'vscode';
import { messageOf } from '../../server/src/protocol/errors';
import { version } from '../../server/src/protocol/version';
import { refreshLauncher } from '../../server/src/sdk/launcher';
import { Cards } from './approvals/cards';
import { announceRequests } from './approvals/notifier';
import { offerAfterReload, warnOfEnds } from './approvals/renewal';
import { Broker } from './broker/broker';
import { endingCommands } from './commands/end';
import { givingCommands } from './commands/give';
import { setUpCommands } from './commands/set-up';
import type { onDemandCommands } from './on-demand.main';
import { registerSidebar } from './sidebar/sidebar';
import { registerCommands } from './ui/commands';
import { Documents } from './ui/documents';

/** Commands whose code is loaded when one of them is first run. */
const onDemand = [
  ...(['connectAgent', 'doctor', 'runDemo', 'verify'] as const),
  ...(['addTarget', 'testTarget', 'replaceCredential', 'removeTarget'] as const),
  ...(['openTimeline', 'openClosure', 'openGrantFile', 'export', 'correct', 'succeed'] as const),
  ...(['openReport', 'revealReport'] as const),
  ...(['placeHold', 'reviewHold', 'releaseHold', 'showRetention', 'setRetention', 'runRetention'] as const),
];

/** Gives other extensions no API, and waits for nothing: the connection comes up behind it. */
export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel('Curfew', { log: true });
  const broker = new Broker(context, log);
  const cards = new Cards(context.extensionUri, broker);
  const documents = new Documents(context);
  let loaded: ReturnType<typeof onDemandCommands> | undefined;
  const load = async () => {
    const bundle = await import('./on-demand.main');
    return (loaded ??= bundle.onDemandCommands(context.extensionUri, broker, documents));
  };

  registerSidebar(context, broker);
  registerMcpServer(context, broker);
  registerCommands(context, {
    ...setUpCommands(context, broker),
    ...givingCommands(broker, cards),
    ...endingCommands(broker),
    ...Object.fromEntries(onDemand.map((name) => [name, async (row: unknown) => (await load())[name](row)])),
  });
  context.subscriptions.push(
    broker,
    log,
    announceRequests(broker, cards),
    warnOfEnds(broker, cards),
    offerAfterReload(context.workspaceState, broker, cards),
    vscode.window.registerWebviewPanelSerializer('curfew.timeline', {
      deserializeWebviewPanel: async (panel) => (await load()).restoreTimeline(panel),
    }),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('curfew.home')) void broker.connect();
    }),
    // Another window has enrolled this editor.
    context.secrets.onDidChange(() => {
      if (broker.state === 'not_enrolled') void broker.connect();
    }),
  );
  setImmediate(() => void broker.connect());
  setImmediate(() => {
    try {
      refreshLauncher(broker.home, broker.dist);
    } catch (error) {
      log.warn(`Connected agents could not be pointed at this version: ${messageOf(error)}`);
    }
  });
}

/** Offers `curfew mcp` to VS Code's own agent, except in Restricted Mode. */
function registerMcpServer(context: vscode.ExtensionContext, broker: Broker): void {
  const changes = new vscode.EventEmitter<void>();
  const definition = () => {
    const { program, args, env } = broker.cliCommand('mcp');
    return new vscode.McpStdioServerDefinition(
      'curfew',
      program,
      args,
      { ...env, CURFEW_URL: null },
      version,
    );
  };
  context.subscriptions.push(
    vscode.lm.registerMcpServerDefinitionProvider('curfew', {
      onDidChangeMcpServerDefinitions: changes.event,
      provideMcpServerDefinitions: () => (vscode.workspace.isTrusted ? [definition()] : []),
    }),
    vscode.workspace.onDidGrantWorkspaceTrust(() => changes.fire()),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration('curfew.home')) changes.fire();
    }),
  );
}

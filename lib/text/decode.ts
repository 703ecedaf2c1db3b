/** The text of a file as editors and shells save it: UTF-8 or UTF-16, with or without a byte order mark, any line ends. */
export function decodeText(bytes: Uint8Array): string {
  const text = new TextDecoder(encodingOf(bytes)).decode(bytes);
  // No-break spaces come with text that is pasted from a web page or a chat.
  return text.replace(/\r\n?/g, '\n').replaceAll('\u00a0', ' ');
}

function encodingOf([first, second]: Uint8Array): string {
  // Without a mark, UTF-16 shows in the zero byte beside the ASCII character that YAML and JSON start with.
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

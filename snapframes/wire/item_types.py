"""Every type of item and block that the providers' SDKs can send, and whether it outlives a pass.

`tests/wire/test_item_types.py` fails when an installed SDK has one that is not here.
"""

from dataclasses import replace

from snapframes.transcript.message import Life, Part


def _lives(*, history: str, lasting: str = "") -> dict[str, Life]:
    return dict.fromkeys(history.split(), Life.HISTORY) | dict.fromkeys(lasting.split(), Life.LASTING)


ANTHROPIC_BLOCKS = _lives(
    history="""
        text image document search_result thinking redacted_thinking tool_use tool_result server_tool_use mcp_tool_use
        mcp_tool_result web_search_tool_result web_fetch_tool_result advisor_tool_result code_execution_tool_result
        bash_code_execution_tool_result text_editor_code_execution_tool_result compaction fallback
    """,
    lasting="tool_reference tool_search_tool_result tool_addition tool_removal mcp_tool_listing container_upload",
)
CHAT_BLOCKS = _lives(history="text refusal image_url input_audio file thinking redacted_thinking reasoning video_url")
RESPONSES_BLOCKS = _lives(history="input_text output_text text refusal input_image input_file input_audio")
RESPONSES_ITEMS = _lives(
    history="""
        message agent_message reasoning item_reference compaction_trigger current_time_reminder program program_output
        function_call function_call_output custom_tool_call custom_tool_call_output computer_call computer_call_output
        shell_call shell_call_output local_shell_call local_shell_call_output apply_patch_call apply_patch_call_output
        file_search_call web_search_call image_generation_call code_interpreter_call clock_call clock_call_output
        mcp_call mcp_approval_request mcp_approval_response multi_agent_call multi_agent_call_output
        video_metadata_call video_metadata_call_output video_read_call video_read_call_output
    """,
    lasting="""
        configuration_update additional_tools tool_search_call tool_search_output mcp_list_tools compaction
        reasoning_deadline
    """,
)
# A block of Converse's is known by its one key. A cache point is not among these, as it is read as a marker.
CONVERSE_BLOCKS = _lives(
    history="""
        text image document video audio toolUse toolResult guardContent reasoningContent citationsContent searchResult
    """,
    lasting="toolAddition toolRemoval",
)
# A part of Gemini's has no type but its fields.
GEMINI_FIELDS = _lives(
    history="""
        text thought thoughtSignature inlineData fileData functionCall functionResponse executableCode
        codeExecutionResult toolCall toolResponse mediaResolution mediaProcessing audioTranscription partMetadata
        videoMetadata speechMetadata documentMetadata spreadsheetMetadata audioMetadata imageMetadata
    """
)


def classified(part: Part, type_name: str, known: dict[str, Life]) -> Part:
    life = known.get(type_name, Life.UNKNOWN)
    return part if life is Life.HISTORY else replace(part, life=life)

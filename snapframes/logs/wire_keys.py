"""The keys that each wire format has a use for. Any other was added by whoever logged the request."""


def _keys(names: str) -> frozenset[str]:
    return frozenset(names.split())


_OPENAI = (
    "metadata model moderation parallel_tool_calls prompt_cache_key prompt_cache_options prompt_cache_retention "
    "safety_identifier service_tier store stream stream_options temperature tool_choice tools top_logprobs top_p user "
)
# Not OpenAI's, but taken by servers that copy its format.
_COMPATIBLE = (
    "chat_template_kwargs enable_thinking extra_body min_p models plugins provider reasoning repetition_penalty "
    "thinking top_k transforms"
)

BODY_KEYS = {
    "anthropic": _keys(
        "anthropic_beta anthropic_version betas billing_policy cache_control compaction container context_management "
        "diagnostics fallback_credit_token fallbacks inference_geo max_tokens mcp_servers messages metadata model "
        "output_config output_format resumption server_timeout_minutes service_tier speed stop_sequences stream "
        "system temperature thinking thread tool_choice tools top_k top_p user_profile_id workspace_id"
    ),
    "openai-chat": _keys(
        f"{_OPENAI} audio frequency_penalty function_call functions logit_bias logprobs max_completion_tokens "
        "max_tokens messages modalities n prediction presence_penalty reasoning_effort response_format seed stop "
        f"verbosity web_search_options {_COMPATIBLE}"
    ),
    "openai-responses": _keys(
        f"{_OPENAI} access_programs background background_options context_management conversation image include input "
        "instructions max_output_tokens max_tool_calls previous_response_id prompt reasoning storage_routing text "
        "truncation"
    ),
    "gemini": _keys(
        "cachedContent cached_content config contents continuationToken generationConfig generation_config labels "
        "model modelArmorConfig model_armor_config previous_interaction_id safetySettings safety_settings serviceTier "
        "service_tier store systemInstruction system_instruction toolConfig tool_config tools"
    ),
    "bedrock-converse": _keys(
        "additionalModelRequestFields additionalModelResponseFieldPaths guardrailConfig inferenceConfig messages "
        "modelId outputConfig performanceConfig projectIdentifier promptVariables requestMetadata serviceTier system "
        "toolConfig"
    ),
}

# For messages with a role. The other items of the Responses API each have keys of their own.
MESSAGE_KEYS = {
    "anthropic": _keys("clear_at content output_config role"),
    "openai-chat": _keys(
        "audio content function_call name refusal role tool_call_id tool_calls "
        "annotations cache_control extra_content prefix reasoning reasoning_content reasoning_details thinking_blocks"
    ),
    "openai-responses": _keys("content id phase role status type"),
    "gemini": _keys("parts role"),
    "bedrock-converse": _keys("content role"),
}
LOGGED_ITEM_KEYS = _keys("created_at created_by extra timestamp")
